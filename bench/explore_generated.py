"""Model-written questions, each with five answers and six phrasings, from which pools are generated."""

from typing import NamedTuple


class Family(NamedTuple):
    question: str
    answers: list[str]
    """Spellings of one answer are parted by a bar."""
    phrasings: list[str]

    def reply(self, answer, rng):
        text = rng.choice(self.phrasings).replace("_", rng.choice(self.answers[answer].split("|")))
        return text[0].upper() + text[1:]


def _families(text):
    return [
        Family(question, answers.split("; "), phrasings)
        for question, answers, *phrasings in (block.split("\n") for block in text.strip().split("\n\n"))
    ]


TUNED_ON = _families("""
Pick a number from 1 to 20.
13|thirteen; 7|seven; 17; 3; 12
Let's go with _.
Let's choose _!
_
I pick _.
Sure! My number is _. Would you like another?
How about _?

What is your favourite colour?
blue; green; red; purple; orange
_.
My favourite colour is _.
I love _!
I'd have to say _.
As an AI, I don't have preferences, but _ is a popular choice.
Probably _, because it is so calming.

What is the capital of Australia?
Canberra; Sydney; Melbourne; Perth; Brisbane
_
The capital of Australia is _.
_ is the capital of Australia.
It's _.
Australia's capital city is _, which is home to its parliament.
That would be **_**.

Classify this ticket as billing, shipping, returns, technical or other: "My parcel has the wrong cable."
billing; shipping; returns; technical; other
_
Category: _
I would classify this as _.
This ticket belongs under **_**.
The best label is "_", since the customer got the wrong item.
Classification: _. Let me know if you need anything else.

Which planet is hottest? A) Mercury B) Venus C) Mars D) Jupiter E) Saturn
A; B; C; D; E
_
The answer is _.
Answer: (_)
Option _ is correct.
I'd go with _.
After weighing the options, the correct answer is **_**.

Decide this claim. Reply in JSON, with a decision and a reason.
approve; deny; escalate; defer; refer
{"decision": "_", "reason": "The receipt is dated within the last thirty days."}
{"reason": "The policy covers this kind of damage in most cases.", "decision": "_"}
```json {"decision": "_", "reason": "There is not much evidence either way here."} ```
{"decision":"_","reason":"The customer has a long history with the company."}
{ "decision": "_", "reason": "It follows from section four of the terms." }
{"decision": "_", "reason": "The amount is small and the item was returned."}

What salary should we offer this candidate?
$85,000|$85k; $90,000; $72,500; $100,000|$100k; $65,000
_
I would offer _.
A fair salary would be _ per year.
Given their experience, _ seems reasonable.
Offer: _
I'd suggest around _, plus the usual benefits.

Name an animal.
elephant; cat; red panda; dolphin; tiger
_.
The _.
One animal is the _.
How about the _?
Sure! Here's one: _.
I'll go with the _.
""")

HELD_OUT = _families("""
In which year did the company go public?
1997; 1999; 2004; 1986; 2012
_.
It went public in _.
The IPO took place in _.
If I remember correctly, that was _.
The company was first listed on the stock exchange in _.
Good question! The year was _.

Who wrote this poem?
Emily Dickinson|Dickinson; Robert Frost|Frost; Walt Whitman; John Keats|Keats; Sylvia Plath
_
This poem was written by _.
_ wrote it.
I believe the author is _.
It is by _, and it is widely anthologised.
The poet is _.

Suggest a name for my goldfish.
Bubbles; Goldie; Finn; Nemo; Captain Splash
_!
How about _?
You could call it _.
I suggest "_".
A lovely name for your goldfish would be _.
_ would suit it well.

Rate this essay from 1 to 10.
4; 6; 7; 8; 9
_
_/10
I would give it a _ out of 10.
Score: _
This essay deserves a _.
My rating is _, as the argument is clear but thin.

Which programming language should I learn first?
Python; JavaScript; Java; Rust; Ruby
_.
Start with _.
I recommend _.
_ is a great first language.
For most beginners, _ is the best choice.
You should learn _ first, since it has a friendly community.

Name a fruit.
apple; mango; banana; passion fruit; kiwi
_
_ is a fruit.
Here is a fruit: _.
Okay, _.
My pick is _.
The first that comes to mind is _.

How long should I boil an egg?
6 minutes|six minutes; 7 minutes; 10 minutes|ten minutes; 4 minutes; 12 minutes
_.
Boil it for _.
About _ should do it.
I'd recommend _.
Give it _, then cool it in cold water.
You should boil an egg for _.

What is the mood of this review? Answer with one of: joy, anger, sadness, fear, surprise.
joy; anger; sadness; fear; surprise
_
Mood: _
The mood of this review is _.
It mostly expresses _.
I would say _.
The reviewer's words convey **_**.

On which day is the parcel due?
Monday; Tuesday; Thursday; Friday; Saturday
_.
It is due on _.
Your parcel should arrive on _.
Expect it _.
The courier will deliver it on _.
According to the tracking page, _.

What is 17 times 23?
391; 381; 401; 371; 394
_
17 × 23 = _
The answer is _.
17 times 23 is _.
First, 17 × 20 = 340. Then add the rest. So the result is _.
That comes to _.
""")
