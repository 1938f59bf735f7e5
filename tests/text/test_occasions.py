"""Which prompts ask about a time, and which only mention one. The labels are a model's."""

from datetime import date

import pytest

from memtrove.text import occasions
from memtrove.text.occasions import Asks

TODAY = date(2025, 5, 14)  # a Wednesday


def cases(text):
    return [line.strip() for line in text.strip().splitlines()]


@pytest.mark.parametrize(
    "case",
    cases("""
    05-13 What did we talk about yesterday?
    05-13 wat did we talk abt yesterday
    05-13 Recap yesterday for me please
    05-13 Can you summarise yesterday's chat?
    05-13 Yesterday's subject, what was it again?
    05-13 I came to you with something yesterday. Do you recall what?
    05-13 what was i going on about last night lol
    05-13 What did you tell me yesterday?
    05-13 Kindly restate the matter on which I consulted you yesterday.
    05-13 What were you helping me with yesterday afternoon?
    05-13 We spoke yesterday. What about?
    05-13 what did i need help with yesterday
    05-13 What was my question yesterday?
    05-13 Let's get back to what we were doing yesterday.
    05-13 As we discussed yesterday, draft the letter.
    05-13 that thing from yesterday, what was it
    05-13 I forget what I asked yesterday
    05-13 Did I ask you anything yesterday?
    05-13 What was on my mind yesterday?
    05-13 Could you refresh my memory on yesterday?
    05-13 what was yesterday about
    05-13 Can we continue yesterday's discussion?
    05-13 Let's pick up from yesterday.
    05-13 What did I bug you about yesterday?
    05-11 I was here three days ago, what for?
    05-13 The thing we were on last night, bring it back up
    04-01 Anything I raised in April that is still open?
    05-12 What came up the day before yesterday?
    05-12 What did I ask on Monday?
    05-12 remind me what we did monday
    05-12 Monday's conversation?
    05-12 What was discussed two days ago?
    05-12 we talked monday about something, what was it
    05-09 What did we go over last Friday?
    05-09 what'd we chat about last fri
    05-06 What did I want to know on Tuesday last week?
    05-14 What did I ask you this morning?
    05-14 What have we covered so far today?
    05-14 what were we on about a couple of hours ago
    05-10 What did we look at over the weekend?
    05-05 Give me a rundown of last week's conversations.
    05-05 Which topics did I bring up last week?
    04-27 What were we working on two weeks ago?
    04-27 What did I enquire about a fortnight ago?
    05-03 What did we discuss on the 3rd?
    05-03 What did I say on May 3?
    03-01 What did we talk about in March?
    03-01 List the things I asked about back in March.
    04-01 What sort of stuff did you help me with last month?
    05-07 What was that thing you suggested the other day?
    """),
)
def test_a_question_about_the_talk_of_some_days(case):
    day, prompt = case.split(" ", 1)
    found = occasions.find(prompt, TODAY)
    assert (found.asks, str(found.mentions[0][0].first)) == (Asks.TALK, f"2025-{day}")


@pytest.mark.parametrize(
    "case",
    cases("""
    -1 What was our last conversation about?
    -1 Where did we leave off?
    -1 where were we
    -1 ok so where'd we get to
    -1 Let's pick up where we left off.
    -1 Continue from last time.
    -1 What did we talk about last time?
    -1 Last time we spoke, what was it about?
    -1 Summarize our previous chat.
    -1 What was the last thing I asked you?
    -1 What did I last ask you about?
    -1 What did we discuss most recently?
    -1 What were we talking about?
    -1 Remind me what we were working on.
    -1 recap last session pls
    -1 What did you recommend last time?
    -1 When we last talked, what did I want?
    -1 What was I asking about before?
    -1 In our most recent exchange, which matter did I raise?
    -1 Where did we stop?
    -1 What have we been talking about lately?
    -1 Can we carry on with what we were doing?
    -1 what was the last thing we did
    -1 What did we end on?
    -1 What was the gist of our last one?
    -1 What did we speak of when I was last here?
    -1 I've lost track - what were we in the middle of?
    -2 What did we cover in the conversation before last?
    0 What was our very first conversation about?
    0 What was the first thing I ever asked you?
    """),
)
def test_a_question_about_one_conversation(case):
    index, prompt = case.split(" ", 1)
    assert occasions.find(prompt, TODAY).conversation == int(index)


@pytest.mark.parametrize(
    "prompt",
    cases("""
    Where did I go in early May?
    What did I do last weekend?
    Was I abroad in March?
    What happened to me last month?
    Tell me about my trip in April.
    What do I have on next week?
    Which city was it that I visited two weeks ago?
    """),
)
def test_a_question_about_the_users_life(prompt):
    assert occasions.find(prompt, TODAY).asks == Asks.LIFE


@pytest.mark.parametrize(
    "prompt",
    cases("""
    Write a poem about yesterday.
    I slept badly yesterday.
    I slept badly yesterday, what should I do?
    Who wrote Yesterday?
    Who won the match last night?
    What's the weather like today?
    How are you today?
    How are you doing today?
    What day is it today?
    What should I cook tonight?
    What can we do this weekend?
    What shall we talk about today?
    Can you help me today?
    What did the markets do yesterday?
    What did the minister say on Monday?
    I talked to my boss yesterday. How do I follow up?
    I asked my landlord last week and he hasn't replied.
    My wife and I argued, and we discussed divorce yesterday. Any advice?
    We planned a picnic for last Saturday but it rained.
    Summarize the news from last week.
    Write an email recapping yesterday's meeting.
    Draft a note: thank you for your help yesterday.
    Translate "what did we talk about yesterday" into French.
    Remind me to call the vet on Friday.
    Remind me tomorrow.
    What flowers bloom in March?
    What happened in March 1917 in Petrograd?
    What happened in the election last year?
    Is it too late to prune roses in May?
    The last time I went to Rome it rained.
    When was the last time Halley's comet came by?
    My last conversation with my mother went badly.
    What was decided in the last session of parliament?
    What is the last question on the citizenship test?
    How long does cooked rice last?
    Where were we supposed to put the semicolon in a for loop?
    Where do I leave off the apostrophe?
    The last thing I need is another meeting.
    Can you show me the first step?
    What should I ask before signing a lease?
    Good morning!
    Thanks, see you tomorrow.
    Happy Friday!
    """),
)
def test_a_mere_mention_asks_for_nothing(prompt):
    assert occasions.find(prompt, TODAY) is None
