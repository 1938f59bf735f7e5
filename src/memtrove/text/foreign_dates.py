"""Puts the dates of other languages into English words, which `dates.find` reads.

dateparser reads more languages, but it gives moments and not periods, and brings three more
packages for a hook to import.
"""

import functools
import re

from memtrove.text import languages, patterns, unspaced, words

_ENGLISH = """
    day_before_yesterday yesterday today tomorrow last this next ago weekend day week month year
    1 2 3 4 5 6 7 8 9 10
    january february march april may june july august september october november december
    monday tuesday wednesday thursday friday saturday sunday
"""
# A pattern for each of those words, as far as the list goes. _ is a space, * an ending, - nothing.
_IN_LATIN = {
    "german": """
        vorgestern gestern|gestrig* heute|heutig*
        (?<!guten_)(?<!am_)(?<!heute_)(?<!jeden_)morgen letzte*|vorige*|vergangene* diese[mnrs]?
        nächste*|kommende* vor wochenende tag(?:en?)? wochen? monat(?:en?|s)? jahr(?:en?|es)?
        eine[mr] zwei drei vier fünf sechs sieben acht neun zehn januar|jänner februar märz
        april mai juni juli august september oktober november dezember montag dienstag mittwoch
        donnerstag freitag samstag|sonnabend sonntag
    """,
    "dutch": """
        eergisteren gisteren|gister(?:avond|middag|ochtend) vandaag|vanochtend|vanavond morgen
        vorige?|afgelopen deze|dit volgende? geleden weekend dag(?:en)? week|weken maand(?:en)?
        jaar een|één twee drie vier vijf zes zeven acht negen tien januari februari maart april
        mei juni juli augustus september oktober november december maandag dinsdag woensdag
        donderdag vrijdag zaterdag zondag
    """,
    "french": """
        avant-hier hier aujourd['’]hui|ce_matin demain derni[eè]re?s?|passée? ce|cette
        prochaine? il_y_a week-?end jours? semaines? mois ans?|années? une? deux trois quatre
        cinq six sept huit neuf dix janvier février mars avril mai juin juillet août septembre
        octobre novembre décembre lundi mardi mercredi jeudi vendredi samedi dimanche
    """,
    "spanish": """
        anteayer|antier|antes_de_ayer ayer|anoche hoy|esta_mañana (?<!la_)(?<!cada_)mañana
        pasad[oa]|[úu]ltim[oa]s? est[ae] próxim[oa]|que_viene hace fin_de_semana d[íi]as?
        semanas? mes(?:es)? años? una? dos tres cuatro cinco seis siete ocho nueve diez enero
        febrero marzo abril mayo junio julio agosto sep?tiembre octubre noviembre diciembre
        lunes martes mi[ée]rcoles jueves viernes s[áa]bado domingo
    """,
    "portuguese": """
        anteontem ontem hoje amanhã passad[oa]|últim[oa]s? n?es[st][ae] próxim[oa]|que_vem
        há|faz|atrás fim_de_semana dias? semanas? mês|meses anos? uma? dois|duas três quatro
        cinco seis sete oito nove dez janeiro fevereiro março abril maio junho julho agosto
        setembro outubro novembro dezembro segunda-feira terça(?:-feira)? quarta-feira
        quinta-feira sexta-feira sábado domingo
    """,
    "italian": """
        altro_?ieri ieri oggi|stamattina domani scors[oaie]|ultim[oaie] quest[oa]? prossim[oa]
        fa fine_settimana|weekend giorn[oi] settiman[ae] mes[ei] ann[oi] una? due tre quattro
        cinque sei sette otto nove dieci gennaio febbraio marzo aprile maggio giugno luglio
        agosto settembre ottobre novembre dicembre lunedì martedì mercoledì giovedì venerdì
        sabato domenica
    """,
    "polish": """
        przedwczoraj wczoraj dziś|dzisiaj jutro zeszł*|ubiegł*|ostatni* tym|ten przyszł* temu
        weekend dni|dzień tydzień|tygodni* miesiąc*|miesięcy roku?|lata? jeden dwa|dwie trzy
        cztery pięć sześć siedem osiem dziewięć dziesięć stycz(?:eń|ni[au]) lut(?:y|ym|ego)
        mar(?:zec|c[au]) kwie(?:cień|tni[au]) maj[au]? czerw(?:iec|c[au]) lip(?:iec|c[au])
        sierp(?:ień|ni[au]) wrze(?:sień|śni[au]) październik* listopad* grud(?:zień|ni[au])
        poniedziałek wtorek środ[aę] czwartek piątek sobot[aę] niedziel[aę]
    """,
    "turkish": """
        evvelsi_gün dün(?:kü)? bugün* yarın geçen|geçtiğimiz bu gelecek önce hafta_sonu gün
        hafta(?:ki)? ay(?:ki)? yıl|sene bir iki üç dört beş altı yedi sekiz dokuz on ocak şubat
        mart nisan mayıs haziran temmuz ağustos eylül ekim kasım aralık pazartesi salı çarşamba
        perşembe cuma cumartesi pazar_günü
    """,
    "swedish": """
        i_?förrgår i_?går i_?dag i_?morgon förra denna nästa sedan helg* dag* veck* månad*
        år(?:et)?
    """,
    "danish": """
        i_forgårs i_går i_dag i_morgen sidste denne næste siden weekend dage? uger? måned* år
    """,
    "norwegian": """
        i_forgårs i_går i_dag i_morgen forrige denne neste siden helg dag* uke* måned* år
    """,
    "finnish": """
        toissapäivänä eilen tänään huomenna viime tällä|tässä ensi sitten viikonlop* päivää
        viik* kuussa|kuukau* vuo[nt]*
    """,
    "czech": """
        předevčírem včera dnes* zítra minul* tento příští před víkend* dny týd* měsíc* rok*|lety
    """,
    "indonesian": """
        kemarin_lusa kemarin hari_ini besok lalu ini depan - akhir_pekan hari minggu|pekan bulan
        tahun
    """,
    "vietnamese": """
        hôm_kia hôm_qua hôm_nay ngày_mai trước|ngoái này sau - cuối_tuần ngày tuần tháng năm
    """,
}
_IN_OTHER_SCRIPTS = (
    """
        позавчера вчера* сегодня* завтра прошл*|последни[ехй] это[йтм] следующ* назад
        выходны[ех] день|дня|дней недел* месяц* год[ау]?|лет одн?(?:ин|у) дв[ае] три четыре пять
        шесть семь восемь девять десять январ[ьяе] феврал[ьяе] март[ае]? апрел[ьяе] ма[йяе]
        июн[ьяе] июл[ьяе] август[ае]? сентябр[ьяе] октябр[ьяе] ноябр[ьяе] декабр[ьяе]
        понедельник вторник сред[ау] четверг пятниц[ау] суббот[ау] воскресенье
    """,
    """
        позавчора [ву]чора сьогодні - минул* цього наступн* тому вихідн* дні|днів тиж* місяц*
        рік|рок*
    """,
    """
        أول_أمس (?:بال)?[أا]مس|البارحة اليوم غدا الماضية? هذا|هذه القادمة? قبل|منذ - أيام
        (?:ال)?[أا]سبوع|أسابيع (?:ال)?شهر|أشهر السنة|العام|سنوات
    """,
    """
        שלשום אתמול היום מחר שעברה? הזה הבאה? לפני - ימים [בה]?שבוע(?:ות)? [בה]?חודש(?:ים)?
        [בה]?שנה|שנים
    """,
    """
        προχθές|προχτές χθες|χτες σήμερα αύριο περασμέν*|προηγούμεν* - επόμεν* πριν
        σαββατοκύριακο η?μέρες εβδομάδ* μήν* χρόν*
    """,
    """
        परसों कल आज - पिछल[ेा] इस अगल[ेा] पहले - दिन हफ़?्ते|सप्ताह महीने साल
    """,
)
_UNSPACED = """
    前天|一昨日|おととい|그저께|그제|เมื่อวานซืน 昨[天日晚夜]|きのう|어제|어젯밤|เมื่อวาน
    今[天日晚朝]|오늘|วันนี้ 明[天日]|내일|พรุ่งนี้
    上[个個]?(?=[周週月]|星期|礼拜)|[去昨](?=年)|先(?=[週月])|지난|저번|작(?=년)|ที่แล้ว
    [这這本][个個]?(?=[周週月]|星期|礼拜)|今(?=[年週月])|이번
    下[个個]?(?=[周週月]|星期|礼拜)|明(?=年)|来(?=[週月年])|다음
    (?<=[天日周週期月年間])[以之]?前|(?<=[일주달월년])_?전|ก่อน [周週]末|주말
    天|日(?!曜)|일(?!요일)|วัน
    [个個]?(?:[周週]間?|星期|礼拜)(?![一二三四五六日天末])|주일?|สัปดาห์|อาทิตย์
    [个個ヶか]?月(?!曜)|개월|달|เดือน 年|년|ปี 一 [二两兩] 三 四 五 六 七 八 九 十 -
    - - - - - - - - - - - (?:[周週]|星期|礼拜)一|月曜日|월요일
    (?:[周週]|星期|礼拜)二|火曜日|화요일 (?:[周週]|星期|礼拜)三|水曜日|수요일
    (?:[周週]|星期|礼拜)四|木曜日|목요일 (?:[周週]|星期|礼拜)五|金曜日|금요일
    (?:[周週]|星期|礼拜)六|土曜日|토요일 (?:[周週]|星期|礼拜)[日天]|日曜日|일요일
"""

_WORDS = [word.replace("_", " ") for word in _ENGLISH.split()]
_MONTHS, _WEEKDAYS = _WORDS[-19:-7], _WORDS[-7:]
_MONTH, _WEEKDAY = "|".join(_MONTHS), "|".join(_WEEKDAYS)
_UNIT = "day|weekend|week|month|year"
_NUMERALS = "一二三四五六七八九"
_NUMBER = rf"\d\d?|[二三]?十[{_NUMERALS}]?|[{_NUMERALS}]"
_BY_NUMBER = patterns.lazy(
    rf"(?:(\d{{4}}) ?[年년] ?)?({_NUMBER})[月월]份? ?(?:({_NUMBER})[日号號일])?"
)
_DAY_OF_A_WEEK = patterns.lazy("(?<=[上下个個])([周週]|星期|礼拜)[一二三四五六日天]")
"""The Tuesday of last week need not be the last Tuesday, so the week has to do."""
_IN_ENGLISH_ORDER = (
    (r"\s+", " "),
    (rf"(?<=\d)(?:\.|er|º|-?го)?(?: de)? (?={_MONTH})", " "),
    (rf"({_MONTH}) del? (?=\d)", r"\1 "),
    (rf"(\d+ (?:{_UNIT})) (?:yang )?last", r"\1 ago"),
    (rf"\b({_UNIT}|{_WEEKDAY}) (last|this|next)\b(?! (?:{_UNIT}))", r"\2 \1"),
    (rf"\bago (\d+ (?:{_UNIT}))\b", r"\1 ago"),
    (rf"(?<!\d )(?<!last )\b({_UNIT}) ago\b", r"1 \1 ago"),
    (rf"(?<!\d )(?<!last )\b({_MONTH})\b", r"in \1"),
    (rf"(?<!last )(?<!this )(?<!next )\b({_WEEKDAY})\b", r"on \1"),
)


TALKED = patterns.lazy(
    r"\b(?:gesprochen|besprochen|geredet|gesagt|erzählt|gefragt|unterhalten|sprachen|gepraat"
    r"|besproken|gezegd|verteld|parlé|discuté|dit|raconté|demandé|habl(?:amos|é|ado|ábamos)|dij[ei]\w*"
    r"|conté|pregunté|(?:fal|convers)(?:amos|ámos|ei)|disse|contei|parlato|detto|discusso|prata\w+"
    r"|(?:roz)?m[aó]wi[ał]\w*|konuş\w+|söyle\w+|bicarakan|bahas|(?:раз)?гов[оа]ри\w*л\w*"
    r"|обсу[жд]\w+|(?:рас)?сказ\w+|спрашивал\w?|تحدثنا|تكلمنا|قلت|דיברנו|אמרתי)\b"
    r"|聊[天了过到的]?|[说說谈談讲][了过過到的]|讨论|討論|提到|話[しす]|言っ|얘기\w*|이야기\w*|말했\w*|뭐라고|คุย"
)
"""A prompt with a date and such a word asks what was said then."""
DID = patterns.lazy(
    r"\b(?:gemacht|getan|passiert|gedaan|gebeurd|ai-je fait|j'ai fait|hice|hicimos|pasó|fiz"
    r"|aconteceu|fatto|successo|robił\w+|yaptım|с?делал\w?|произошло|случилось|فعلت|עשיתי)\b"
    r"|[做干幹]了|发生|發生|何をし|뭐 ?했\w*"
)
"""With one of these, it asks what the user did."""


def subject(rest: str, guess: languages.Guess) -> str:
    """What else a prompt names, in the *rest* that `dates.split` leaves of it."""
    rest = unspaced.IDLE.sub(" ", DID.sub(" ", TALKED.sub(" ", rest)))
    ours = {"in", "on", *_WORDS}
    return " ".join(w for w in words.prose(rest) if w not in ours and not guess.is_common(w))


def in_english(text: str) -> str:
    """*text*, with English words for its dates. English text stays as it is."""
    if not (guess := languages.guess(text)).is_foreign:
        return text
    tables = [_IN_LATIN[name] for name in guess.latin if name in _IN_LATIN][:1]
    text = text.lower()
    if not guess.latin:
        tables += [*_IN_OTHER_SCRIPTS, _UNSPACED]
        text = _BY_NUMBER.sub(_numbered_month, _DAY_OF_A_WEEK.sub(r"\1 ", text))
    for table in tables:
        text = _pattern(table).sub(lambda found: f" {_WORDS[(found.lastindex or 1) - 1]} ", text)
    for pattern, replacement in _IN_ENGLISH_ORDER:
        text = re.sub(pattern, replacement, text)
    return text


@functools.cache
def _pattern(table: str) -> re.Pattern[str]:
    """A group for each word."""
    cells = [each.replace("_", " ").replace("*", r"\w*") for each in table.split()]
    groups = "|".join("((?!))" if each == "-" else f"({each})" for each in cells)
    return re.compile(groups if table is _UNSPACED else rf"(?<!\w)(?:{groups})(?!\w)")


def _numbered_month(found: re.Match[str]) -> str:
    """As 2024年3月5日 and 三月."""
    year, month, day = found[1] or "", _number(found[2]), found[3] and _number(found[3])
    return f" {day or ''} {_MONTHS[month - 1]} {year} " if 1 <= month <= len(_MONTHS) else found[0]


def _number(text: str) -> int:
    if text.isdecimal():
        return int(text)
    tens, ten, ones = text.rpartition("十")
    units = _NUMERALS.index(ones) + 1 if ones else 0
    return units + (10 * (_NUMERALS.index(tens) + 1) if ten else 0)
