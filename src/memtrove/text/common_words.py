"""Words of other languages that name no subject, beside those of the stopwordsiso package.

Languages go by their ISO 639-1 codes.
"""

import functools
import json
from importlib.util import find_spec
from pathlib import Path

from memtrove.text import words

# Before the bar is small talk. After it are words for asking, and what the package's list lacks.
_OWN = {
    "de": """hallo moin servus tschüss danke dank vielen bitte ja nein gut guten gute klar prima
        toll genau passt morgen abend nacht später bald geholfen hilfe echt geht gehts schön
        entschuldigung perfekt | mal erklär erkläre erzähl erzähle schreib schreibe sag zeig gib
        weißt heißt heißen kurz kurzes eigentlich nochmal welchem womit worüber wofür wieso
        letzte letzten letztes""",
    "nl": """hoi hallo doei dank bedankt dankjewel alsjeblieft graag ja nee goed prima mooi gaat
        goedemorgen goedenavond ziens | leg schrijf vertel geef hoeveel welk welke heet""",
    "fr": """bonjour bonsoir salut coucou merci beaucoup oui non accord parfait génial revoir
        bientôt ça va bien bonne journée nuit désolé plaît | explique écris raconte dis donne peux
        qu quoi pourquoi veux faut sais""",
    "es": """hola adiós gracias muchas muchísimas vale sí bueno buenos buenas días tardes noches
        perfecto genial luego favor tal estás ayuda acuerdo | explica explícame escribe escríbeme
        cuéntame dime dame puedes quiero llama cuál cuánto""",
    "pt": """olá oi tchau obrigado obrigada valeu sim bom boa dia tarde noite tudo bem ótimo
        perfeito beleza ajudou favor logo | explique explica escreva escreve conte diga quantos
        quantas quero chama algum alguma devo""",
    "it": """ciao salve buongiorno buonasera buonanotte arrivederci grazie mille prego sì bene va
        perfetto ottimo dopo presto favore | spiega spiegami scrivi scrivimi raccontami dimmi puoi
        posso voglio chiama qual""",
    "ro": "salut bună mulțumesc mersi da bine perfect revedere | explică scrie spune",
    "ca": "hola adéu gràcies moltes bon dia perfecte | explica escriu",
    "sv": """hej hejdå tack mycket ja nej bra toppen okej mår | förklara skriv berätta finns heter
        många några""",
    "da": "hej farvel tak mange ja nej godt fint | forklar skriv fortæl hedder hvilken",
    "no": "hei takk tusen ja nei bra fint | forklar skriv fortell heter mange finnes",
    "fi": """hei moi moikka kiitos kiitti paljon kyllä joo hyvä selvä kuuluu huomenta avusta |
        selitä kirjoita kerro onko voinko millainen milloin miten""",
    "hu": "szia helló köszönöm köszi szépen igen jó rendben viszlát | írj mondd mesélj hány",
    "pl": """cześć hej dzięki dziękuję bardzo tak dobrze dobry dzień dobra świetnie proszę słychać
        widzenia | napisz wyjaśnij opowiedz powiedz mogę ile jaka jaką jakiej""",
    "cs": """ahoj čau díky děkuji děkuju moc ano dobře dobrý den prosím máš | napiš vysvětli řekni
        kolik jaký jaká jaké jmenuje""",
    "sk": "ahoj ďakujem vďaka áno dobre prosím | napíš vysvetli koľko",
    "hr": "bok zdravo hvala puno dobro molim | napiši objasni koliko zašto gdje tko",
    "tr": """merhaba selam teşekkürler teşekkür ederim sağol tamam evet hayır peki harika nasılsın
        günaydın görüşürüz lütfen | anlat yaz açıkla nedir neresi miyim misin zaman""",
    "id": """halo hai terima kasih makasih ya oke baik kabar selamat pagi malam sampai jumpa |
        tolong jelaskan tuliskan ceritakan""",
    "vi": "xin chào cảm cám ơn vâng dạ khỏe tạm biệt | hãy viết giải thích",
    "ru": """привет здравствуй здравствуйте пока спасибо большое огромное благодарю пожалуйста да
        нет ладно хорошо отлично понятно ясно ок окей дела доброе добрый утро день вечер помог
        помогло встречи завтра извини | расскажи объясни напиши скажи покажи придумай какие каких
        каком какую какое зовут своём своим свою своими мой моей моём моего""",
    "uk": """привіт вітаю дякую дуже будь ласка так ні добре гаразд чудово справи бувай допомогло |
        розкажи поясни напиши хто чому яка яке які яким скільки неї нього він його мені мій моя
        має можна треба щоб або через після""",
    "el": """γεια ευχαριστώ πολύ ναι όχι εντάξει καλημέρα καλησπέρα κάνεις | γράψε πες εξήγησε
        γιατί πότε έχει""",
    "ar": """مرحبا أهلا السلام عليكم شكرا جزيلا نعم حسنا طيب تمام صباح مساء الخير حالك | اكتب اشرح
        أخبرني لماذا ماذا هل كم لديها لديه عندها عنده عندي""",
    "fa": "سلام ممنون مرسی متشکرم بله باشه خوبی خداحافظ | بنویس بگو",
    "he": """שלום היי תודה רבה כן בסדר סבבה מעולה בוקר ערב טוב נשמע להתראות | כתוב תסביר ספר מהי
        מהו כמה אפשר""",
    "hi": """नमस्ते धन्यवाद शुक्रिया बहुत हाँ ठीक अच्छा कैसे | क्या क्यों कब कहाँ कौन कितना कितनी
        कितने किसने मैं मेरा मेरी मेरे मुझे हूँ उसका उसकी पास बताओ लिखो समझाओ""",
}
_UNSPACED = ("zh", "ja", "ko", "th")


@functools.cache
def small_talk() -> frozenset[str]:
    """Greetings, thanks and the like, of all these languages."""
    return frozenset(word for each in _OWN.values() for word in each.partition("|")[0].split())


@functools.cache
def by_language() -> dict[str, frozenset[str]]:
    """All such words. The lists are generous: some hold words such as "water" and "work"."""
    # Importing the package would look up its version, which takes ten times as long as this.
    spec = find_spec("stopwordsiso")
    lists = json.loads(Path(str(spec and spec.origin)).with_name("stopwords-iso.json").read_bytes())
    return {
        code: frozenset(listed + _OWN.get(code, "").split())
        for code, listed in lists.items()
        if code not in ("en", *_UNSPACED)
    }


@functools.cache
def in_other_scripts() -> frozenset[str]:
    """Those that are not in Latin letters, folded. The script says enough about their language."""
    listed = (word for each in by_language().values() for word in each)
    return frozenset(words.fold(word) for word in listed if word and not words.is_latin(word))
