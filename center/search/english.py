"""What a stemmer cannot know about English."""

_STOP_WORDS = """
    a about am an and any are as at be been being but by can could did do does for from had has
    have he her hers him his how i if in into is it its me my of on or our she should so some than
    that the their them then there these they this those to us was we were what when where which
    who whom whose why will with would you your
"""
# Each word, then its irregular forms. Forms that are mostly other words (left, rose) are omitted.
_IRREGULAR = """
    become became, begin began begun, bite bitten, blow blew blown, break broke broken,
    bring brought, build built, buy bought, catch caught, choose chose chosen, come came,
    deal dealt, dig dug, draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten,
    fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown,
    forget forgot forgotten, freeze froze frozen, get got gotten, give gave given,
    go goes went gone, grow grew grown, hang hung, hear heard, hide hid hidden, hold held,
    keep kept, know knew known, lead led, learn learnt, lend lent, lose lost, make made,
    mean meant, meet met, pay paid, ride rode ridden, run ran, say said, see saw seen,
    seek sought, sell sold, send sent, shake shook shaken, show shown, sing sang sung, sit sat,
    sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen, swim swam swum,
    take took taken, teach taught, tell told, think thought, throw threw thrown,
    understand understood, wake woke woken, wear wore worn, win won, write wrote written,
    child children, foot feet, knife knives, man men, mouse mice, person people, tooth teeth,
    wife wives, woman women
"""

STOP_WORDS = frozenset(_STOP_WORDS.split())
BASE_FORMS = {
    form: base for base, *forms in map(str.split, _IRREGULAR.split(",")) for form in forms
}
