"""Articles, pronouns, prepositions and question words: they name a language, and no subject.

The keys are Snowball's names. A word that is also a telling one in English (hat, son, door, van)
is left out, so that an English query keeps it.
"""

_LATIN = {
    "german": """aber als am auch auf aus bei beim bis das dass dein dem der des du ein eine einem
        einen einer er es für habe haben ich ihr ihre ihren im ist kann mein meine meinem meinen
        meiner mich mir mit nach nicht noch oder sein seine sich sie sind über um und uns unser
        unsere vom von wann warum welche welchem welchen welcher welches wer wie wir wird wo zu zum
        zur""",
    "french": """à au aux avec avons ce ces cette chez combien dans de des du elle elles en est
        et été être il ils je la le les leur ma mes mon ne nos notre nous où ou par pas pourquoi
        qu quand que quel quelle quelles quels qui quoi sa se ses sont suis sur tu un une vous""",
    "spanish": """al como cómo con cuál cuáles cuando cuándo cuánto cuántos de del donde dónde el
        él ella en es está están este esta fue la las le lo los mi mis muy nos nosotros nuestra
        nuestro para pero por que qué quién se su sus tengo tiene tu un una unos y yo""",
    "portuguese": """ao aos à às com como da das de dela dele dos e é ela ele em está eu foi
        meu meus minha minhas na não nas nos nós nossa nosso o onde os para pela pelo por quais qual
        quando quanto quantos que quem são se seu sua tem tenho um uma""",
    "italian": """abbiamo al alla che chi con cosa da dal dei del della delle di è e gli ha ho il io
        la le lei lo lui mi mia miei mio nel nella noi non nostra nostro perché qual quale quando
        quanto si sono su sua sul suo un una uno""",
    "dutch": """aan als bij dat de deze dit een en haar heb hebben heeft het hij hoe hoeveel ik
        mijn naar niet om ons onze ook op te uit voor waar waarom wanneer wat welk welke wie wij
        zij zijn""",
    "swedish": """är att av de det du en ett för från han hans har hennes hon hur inte jag med mig
        mina när och om på som till två vad var vår varför våra vem vi vilken vilket""",
    "danish": """af de det du en er et fra han hans har hendes hun hvad hvem hvilken hvor hvordan
        hvorfor hvornår ikke jeg med mig og om på som til vi vores""",
    "norwegian": """av de det du en er et fra han hans har hennes hun hva hvem hvilken hvor hvordan
        hvorfor ikke jeg med meg når og om på som til vår våre vi å""",
    "finnish": """ei että hän hänen ja joka kanssa kuka kun meidän meillä mikä miksi milloin minä
        minulla minun missä miten mitä mutta myös olen oli ovat se tai tämä""",
    "estonian": """aga ei ja kas kes kui kuidas kus meie meil millal minu mis miks mul ning oli
        olen oma tema või""",
    "hungarian": """az egy én és ez hogy hogyan hol ki meg melyik mi miért mikor milyen mit nagyon
        nekem nem ő vagy vagyok""",
    "turkish": """ama benim bir bizim bu çok da daha de değil hangi için ile kaç kim mı mi mu
        nasıl ne neden nedir nerede onun şu ve veya""",
    "romanian": """cât când ce cine cu cum de din ea este eu în la lui mea meu noastră noi nostru
        nu o pe pentru să se și sunt un unde""",
    "polish": """co czy dla dlaczego gdzie jak jaka jaki jakie jest jestem kiedy kto który mam mamy
        moja moje mój na nasz nasza nie od się są w z że""",
    "czech": """co já jak jaká jaký je jsem jsme jsou kde kdo kdy který má mám máme moje můj na náš
        naše proč se v ve z že""",
    "catalan": """al amb aquest aquesta de del el els és jo la les meu meva nosaltres nostre perquè
        quan que què qui quin quina seu seva són tinc un una""",
    "indonesian": """adalah aku apa bagaimana berapa dan dari dengan di dia ini itu kami kapan ke
        kita mana pada saya siapa tidak untuk yang""",
    "irish": "ag agam agus atá bhfuil cá cad cathain cé conas é mé mo ní sé sí tá",
    "lithuanian": "aš ar bet ir iš ji jis kada kaip kas kodėl koks kur mano mes mūsų su yra į",
    "basque": "baina bat dago dira dut eta ez gure noiz nire nola nor zein zer zergatik",
    "serbian": """gde gdje ja je kada kako ko koji moj moja na naš naša od sa sam se smo su šta što
        u za""",
    "esperanto": "ĉu estas havas kaj kial kiam kie kiel kio kiu la mi mia ni nia ŝi",
    "sesotho": "eng haholo hobane ka kae ke mang neng rona tsa ya",
}
# A script says enough about its stemmer, so these need no language.
_OTHER_SCRIPTS = """
    а в во вы где да для до его ее её если есть же за зачем и из или их к как какая какие какое
    какой когда кто куда ли меня мне мои мой моя мы на нас наш наша не но о он она они от по почему
    с сколько то ты у чем что это я
    أنا أي أين إلى الذي التي على عن في كم كيف لا لماذا ما ماذا متى مع من نحن هذا هذه هل هو هي و
    از است این با به چرا چه در را کجا که
    איזה איך איפה אני אנחנו את הוא היא זה כמה לא למה מה מי מתי על עם של שלי שלנו
    από για είναι η και με μου να ο ποιο ποια ποιος πότε πού πώς σε στο στη τα την της τι το του
    और कब कहाँ कहां का कितना की के कैसे को कौन क्या क्यों में मेरा मेरी मेरे मैं यह से है हैं हूँ
    누가 누구 무엇 뭐 어디 어디에 어떤 어떻게 언제 왜 나는 내 내가 제 저는
"""

BY_LANGUAGE = {language: frozenset(words.split()) for language, words in _LATIN.items()}
IN_OTHER_SCRIPTS = frozenset(_OTHER_SCRIPTS.split())

UNSPACED = """
    为什么 為什麼 什么时候 什麼時候 怎么样 怎麼樣 是不是 有没有 有沒有
    什么 什麼 怎么 怎麼 怎样 怎樣 如何 多少 多久
    哪里 哪裡 哪儿 哪个 哪個 哪些 哪一 哪种 哪種 何时 是否
    我们 我們 你们 他们 她们 它们 这个 這個 那个 那個
    这些 那些 一个 一個 一下 请问 請問
    的 了 吗 嗎 呢 吧 啊 呀 么 是 在 有 和 与 與 被 把 我 你 您 他 她 它 这 這 那 哪 谁 誰 啥 几 幾
    ですか ますか でした です ます どこ どれ どの どんな いつ だれ なに なぜ
    私は 私の 私が 何が 何を 何の の は が を に で と も か
    อะไร ที่ไหน เมื่อไหร่ อย่างไร ใคร ของ ฉัน ไหม
""".split()  # noqa: SIM905
"""Chinese, Japanese and Thai. Within a run of text, the longer ones are looked for first."""
