from datetime import date

import pytest

from memtrove.text import dates

TODAY = date(2026, 6, 11)  # a Thursday
SAME = {
    "yesterday": [
        *(
            "Was habe ich gestern gesagt?",
            "¿De qué hablamos ayer?",
            "Qu'est-ce que j'ai dit hier ?",
        ),
        *("Что я говорил вчера?", "我昨天说了什么？", "昨日は何を話した？", "어제 뭐라고 했지?"),
        *("O que eu disse ontem?", "Dün ne konuştuk?", "ماذا قلت أمس؟", "Vad sa jag igår?"),
    ],
    "the day before yesterday": ["Wo war ich vorgestern?", "前天发生了什么"],
    "last week": [
        *("Was war letzte Woche?", "¿Qué hice la semana pasada?", "Что было на прошлой неделе?"),
        *("Qu'ai-je fait la semaine dernière ?", "上周聊了什么", "上周二聊了什么", "先週の会議"),
        *("지난주에 뭐 했지?", "Co robiłem w zeszłym tygodniu?", "Apa yang terjadi minggu lalu?"),
    ],
    "last month": ["Cosa ho fatto il mese scorso?", "上个月的账单", "Wat deed ik vorige maand?"],
    "last year": ["去年的旅行", "작년에 어디 갔지?"],
    "3 days ago": [
        *("Was war vor drei Tagen?", "¿Qué dije hace 3 días?", "C'était il y a trois jours"),
        *("Что было три дня назад?", "三天前我说了什么", "3日前の話", "3일 전에 뭐 했지?"),
    ],
    "a week ago": ["Это было неделю назад", "一周前的事"],
    "in March": ["Was war im März?", "Что было в марте?", "三月份去了哪里", "¿Qué pasó en marzo?"],
    "5 March 2024": [
        *(
            "Was ist am 5. März 2024 passiert?",
            "¿Qué pasó el 5 de marzo de 2024?",
            "2024年3月5日的会议",
        ),
        *("Что было 5 марта 2024 года?", "2024년 3월 5일에 뭐 했지?"),
    ],
    "25 December": ["十二月二十五号的安排"],
    "on Tuesday": ["Wo bin ich am Dienstag gewesen?", "火曜日の予定"],
    "last Tuesday": ["Qu'ai-je dit mardi dernier ?"],
}


@pytest.mark.parametrize(("english", "text"), [(k, t) for k, each in SAME.items() for t in each])
def test_a_date_means_what_it_does_in_english(english, text):
    assert dates.find(text, TODAY) == dates.find(english, TODAY) != []


@pytest.mark.parametrize(
    "text",
    [
        *("Guten Morgen, wie ist es hier?", "Corro por la mañana en el parque", "Life on Mars"),
        *("Ich habe Angst vor Hunden", "我喜欢看月亮", "早上天气很好", "일이 너무 많아"),
    ],
)
def test_a_like_word_is_no_date(text):
    assert dates.find(text, TODAY) == []
