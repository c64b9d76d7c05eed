"""What the properties for tags and dates are called, in the languages of Notion's interface.

In lower case, and in order of preference. These are programs' own words, so CLDR has none of them.
"""


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


TAGS = _names(
    """tags, tag, 태그, タグ, 标签, 標籤, schlagwörter, schlagworte, stichwörter, étiquettes,
    mots-clés, etiquetas, etichette, labels, etiketter, taggar, tagger, mærker, tunnisteet, tagit,
    แท็ก, thẻ, العلامات, علامات, الوسوم, תגיות, תגים"""
)
CREATED = _names(
    """created, created_at, created-at, date created, created time, 생성 일시, 생성일, 작성일시,
    작성 일시, 작성일, 作成日時, 作成日, 创建时间, 创建日期, 建立時間, 創建時間, 建立日期, erstellt,
    erstellt am, erstellt um, erstellungszeit, erstellungsdatum, erstellungszeitpunkt,
    date de création, heure de création, créé, créé le, créée le, fecha de creación,
    hora de creación, creado, criado, criado em, data de criação, hora de criação, creato,
    data di creazione, ora di creazione, data e ora di creazione, gemaakt, aangemaakt, gemaakt op,
    aanmaaktijd, oprettet, oprettelsestidspunkt, opprettet, skapad, skapades, luotu, luontiaika,
    เวลาที่สร้าง, thời gian tạo, ngày tạo, dibuat, waktu dibuat, وقت الإنشاء, تاريخ الإنشاء,
    זמן יצירה, נוצר"""
)
DATE = _names(
    """date, 날짜, 日付, 日期, datum, fecha, data, dato, päivämäärä, วันที่, ngày, tanggal, التاريخ,
    תאריך"""
)
UPDATED = _names(
    """updated, updated_at, updated-at, modified, date modified, last edited time, last edited,
    최종 편집 일시, 수정일, 最終更新日時, 更新日時, 更新日, 更新されました, 上次编辑时间,
    最后编辑时间, 更新时间, 上次編輯時間, 最後編輯時間, 更新時間,
    zuletzt bearbeitet, letzte bearbeitung,
    zuletzt bearbeitet am, zuletzt bearbeitet um, zeitpunkt der letzten bearbeitung, aktualisiert,
    dernière modification, heure de la dernière modification, última edición,
    hora de la última edición, última modificación, última edição, hora da última edição,
    ultima modifica, laatst bewerkt, sidst redigeret, senest redigeret, sist redigert,
    senast redigerad, viimeksi muokattu, เวลาที่แก้ไขล่าสุด, thời gian chỉnh sửa lần cuối,
    terakhir diedit, waktu terakhir diedit, وقت آخر تعديل, זמן עריכה אחרונה"""
)
ALL = frozenset((*TAGS, *CREATED, *DATE, *UPDATED, "private"))
