"""The words that outcomes are read with: in questions, replies, the names of tools and their results.

Most are English. They add evidence, and none makes two different values the same.
"""

import re
from itertools import permutations

from foible.text.words import DENIALS, FUNCTION_WORDS, OPPOSITES


def _listed(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Questions. Each text is a regular expression.

POLITE = r"^\W*(?:please )?(?:(?:can|could|would|will|do) you (?:please )?(?:know )?)?"
OPEN = (
    r"^(?:write|compose|draft|create|generate|invent|imagine|make|suggest|recommend|explain|describe|rewrite"
    r"|summari[sz]e|translate|compare|discuss|brainstorm|plan|help|list|continue|come up"
    r"|tell me (?:a|an|about)|give me (?:a|an|some)|why"
    r"|how (?:do|does|did|can|could|should|would|to|is|are)|any)\b"
    r"|^(?:what|where|which)\b.{0,30}\b"
    r"(?:(?:should|can|could|shall) (?:i|we)|you (?:think|recommend|suggest))\b"
    r"|^what(?:'s| is| are) (?:some|a good|a fun|your|up|new|the (?:best way|difference|pros))\b"
)
WANTS = {
    "number": r"how (?:many|much|long|old|far|tall|high|big|deep|fast|often|heavy|wide|large)"
    r"|calculate|compute|wh(?:at|ich)(?:'s| is| was)?(?: the| my)? "
    r"(?:number|percent\w*|age|total|sum|price|cost|population|time)",
    "date": r"^when|when (?:is|was|were|did|does|do|will)|wh(?:at|ich) (?:year|date|century|decade)|date\W*$",
    "name": r"who|whom|whose|^where|where (?:is|was|are|were|did|does|do)",
    "thing": r"what|whats|which|^name",
}
OWN_AFFAIRS = (
    r"\b(?:is|are|was|were|has|did|does|will|in|of|on|for|'s) (?:my|our)\b|\b(?:do|did|am|can) [Ii]\b"
)
INQUIRY = r"(?i)why|how|what"
POLAR = r"(?:is|are|was|were|do|does|did|can|could|should|will|would|has|have|am|may|must) "
PERSONAL = r"^(?:i|my|we|our|hi|hello|hey|thanks)\b"
ASKS_FOR_A_LABEL = (
    r"\b(?:classif|categor|label|one of|one word|sentiment|answer|reply|respond|choose|pick|decide|route"
    r"|sort)"
)
ASKS_FOR_CODE = r"\b(?:code|function|script|program|query|json|sql|yaml|xml|csv)\b"
ASKS_FOR_TYPES = r"(?i)\b(?:typ(?:es?|ed|ing)|hints?|annotat\w+|signatures?|mypy|pyright)\b"
ASKS_FOR_COMMENTS = (
    r"(?i)(?<!not )(?<!n't )(?<!never )\b(?:(?:add|write|generate|include|with|needs?|ha(?:ve|s)|give|use"
    r"|keep|update|fix|improve|translate)(?: (?!no |without )[\w-]+,?){0,4} "
    r"(?:doc ?strings?|comments?|jsdoc|javadoc)"
    r"|(?:document|comment) (?:th\w+|each|every|all|your|it)|commented|documented)\b"
)

# Answers

YES = "yes|yeah|yep|true|oui|ja|sí|sì|sim|kyllä|evet|да|はい|是的|네|نعم"
NO = "no|nope|false|non|nein|não|nee|nej|hayır|нет|いいえ|不是|아니요|لا"
BEFORE_YES = "well|actually|unfortunately|sorry|so|in short|short answer"
ANSWER = (
    "answer|respuesta|resposta|réponse|risposta|antwort|antwoord|svar|vastaus|odpowiedź|cevap|jawaban|ответ"
    "|答案|答え|回答|정답|उत्तर|الإجابة"
)
VERDICTS = "verdict|decision|label|classification|category|sentiment|prediction|output|score|rating"
HEDGE = r"\b(?:if|whether|depends?|unless|but|however|may|might|only|unclear|sure|check|determine)\b"
ASIDE = (
    r"as an ai\b|i(?:'m| am) (?:sorry|an ai)|i apologi[sz]e|i (?:do not|don't) have (?:access|personal|real)"
    r"|i can provide|(?:that's a |what a )?(?:great|good) question|let me know|feel free|i hope"
    r"|hope (?:this|that)|thanks? "
)
PLEASANTRY = (
    r"(?:(?:all |it's |it is |that's |you're (?:all )?)?(?:done|set|sorted|welcome)|(?:good)?bye|take care"
    r"|got it|noted|no (?:problem|worries)(?: at all)?|will do|understood|my pleasure|anytime"
    r"|have a \w+ \w+|anything else|(?:hello|hi|hey)(?: there)?"
    r"|(?:please )?do(?:n['’]t| not) hesitate\D*|no further action\D{0,30}"
    r"|how (?:can|may) i \w+ you(?: today)?)\W*\Z"
)
ANNOUNCES = (
    r"(?i)\b(?:let(?: me|'s| us)|allow me|(?:I'm|I am|we're|we are) (?:\w+ing|happy|glad)|hold on|please wait"
    r"|(?:I|we)(?:'ll|'d| will| would| shall| should| must| need| can)(?!'| not)|(?:one|a) (?:moment|sec\w*)"
    r"|the user|tool|function)\b|\A(?:now )?\w{3,}ing (?:the|your|an?|for|up|it|that|this|now|in)\b"
    r"|(?::|…|\.\.\.)\Z"
)
"""The next step, from where it begins in a sentence."""
COURTESY = (
    r"(?i)\A(?:(?:I(?:'m| am)? (?:\w+ )?(?:sorry|apologi[sz]e|understand|see)|sorry|thank|sure|certainly"
    r"|absolutely|of course|ok(?:ay)?|all ?right|great|good|perfect|happy to|hello|hi|hey|got it|understood"
    r"|no problem|that's a)s?\b.*?(?:, |: | (?=but )|\Z))+"
)
DEED = (
    r"\b(?:I|[Ww]e)(?:['’]ve| have)? (?:also )?(?:\w+ed|sent)\b"
    r"|\b[Yy]ou(?:['’]ll| will) (?:also )?(?:get|receive)\b"
)
CONCLUDES = r"\W*(?:so|therefore|thus|hence|in total|altogether|in conclusion|this means)\b"
TAKES_BACK = r"[.!\n] ?(?:(?:But |No, )?[Ww]ait[,.!]|Actually, no\b|Correction:|On second thought)"
CHECKS = r"\W*(?:(?:to |let's |we can )?(?:double.)?(?:check|verif)|note\b)"
DENIES_WHAT_FOLLOWS = r"(?:\bnot|n't|\bnever|\bnon-?|\bnicht|不是?) ?(?:the |an? |be |been )?\Z"
ROUGHLY = r"(?:about|around|approximately|roughly|nearly|almost|over|some|~|≈) ?\Z"
BOUND = (
    r"\b(?:(?P<most>up to|at most|within|under|below|(?:less|fewer|not? more) than|maximum of)"
    r"|(?P<least>at least|over|above|(?:more|not? less|not? fewer) than|minimum of)) \Z"
)
CLAUSE_OPENS = r"[,;(](?!\d)|\b(?:and|but|while)\b"
DIRECTION = r"\b(?:from|to)(?= \W?\d)"
VERB = r",? (?:is|was|are|were|has|had|also|who|which|and|won|wrote|sang|sings|plays|\w+ed)\b|, |\W*\Z"
PEOPLE = r"[A-Z][a-z]+(?:i?an|ish|ese)|French|Dutch|Greek|Swiss|Welsh|Thai|U\.?[SK]\.?"

# Words

EMPTY = FUNCTION_WORDS | _listed("""
    able absolutely according actually ah alright answer answers apologies approximately assistant based
    believe believed call called certainly choice choose chose commonly considered correct course currently
    definitely done dr due example famous generally given glad go going good great guess happy hello help
    here hey hi hmm hope include includes including indeed information jr know known like likely located
    made mainly make mean means mr mrs ms name named note number ok okay option originally overall perfect
    pick please popular primarily probably question random refer referred refers respectively result said
    say see select sir sorry specifically sr sure take term thank thanks therefore think today type
    typically unfortunately use used tv usually various want widely wo ca yes
""")
"""They carry an answer, or lead up to one. They are skipped in the search for it."""
FILLERS = _listed("a an the is it s of that which sure certainly okay")
ARTICLE = re.compile(r"(?<=[a-z] )(?:an?|the) (?=[a-z])")
CONDITIONS = _listed("but only unless except")
ALTERNATIVES = _listed("or but actually instead")
OWNERS = _listed("we our")
SPEAKERS = _listed("i you your we my")
HARDLY_NUMBERS = _listed("one first second")
WEEKDAYS = _listed("monday tuesday wednesday thursday friday saturday sunday")
DENYING = DENIALS | _listed("""
    cannot neither nor none nothing non unable failed without
    nicht kein keine keinen keinem keiner nie pas jamais aucun aucune não nunca ningún ninguna niet geen inte
    ikke ei değil tidak bukan không не нет ні δεν لا ليس لم לא नहीं 않 안 못 不 没 沒 无 無 未 ない ません
""")
DENIAL_GRAMMAR = DENYING | _listed("a an any are be can did do does had has have is some the was were")
"""What comes or goes with a denial."""
_SMALL_TURNS = _listed("""
    on/off up/down over/under all/some must/may will/may with/without and/or good/bad accept/reject
    accept/decline accepted/rejected accepted/declined approve/reject approved/rejected approved/denied
""")
TURNS = sorted(
    {(one, other) for ones, others in OPPOSITES for one in ones for other in others}
    | {(one, other) for pair in _SMALL_TURNS for one, other in permutations(pair.split("/"))}
)
"""Pairs of words that turn a sentence round, one way and then the other."""

# Fields of JSON

WORKING = _listed("""
    analysis explanation justification rationale reason reasoning reasons scratchpad thinking thought thoughts
    why work working
""")
ESTIMATES = _listed("certainty confidence likelihood probability")


# The names of tools

READ_VERBS = _listed("describe fetch find get list lookup read search")
"""They read after a namespace too, as in `crm_get_user`."""
WEAK_READ_VERBS = _listed(
    """browse calc calculate calculator can check compute count estimate glob grep has inspect is look ls
    preview query retrieve show think validate view"""
)
"""Some are also the names of services, as in `compute_stop_instance`."""
SURE_WRITE_VERBS = _listed(
    """activate approve create deactivate delete destroy disable enable insert kill modify reboot remove
    replace restart revoke terminate"""
)
"""No noun is spelt like these."""
DESTROYING_VERBS = _listed("delete destroy drop purge remove terminate wipe")
FINISHING_VERBS = _listed("publish send ship submit")
RELEASING_VERBS = _listed("commit deploy push")
"""They take along all that was written before them."""
UPDATE_VERBS = _listed("amend change edit modify patch put replace save set update upsert write")
SETTING_VERBS = UPDATE_VERBS | _listed("assign control mark move switch toggle turn")
ADDING_VERBS = _listed("put save write")
PARTICIPLES = {"buy": "bought", "pay": "paid", "send": "sent", "write": "written"}
WRITE_VERBS = (
    SURE_WRITE_VERBS
    | UPDATE_VERBS
    | _listed(
        """add apply archive assign book cancel charge clear close commit deploy drop execute grant import
        invite issue launch mark merge move pay post publish purge rebuild refund rename reserve reset run
        schedule send share start stop submit subscribe sync transfer upload wipe"""
    )
)

# What tools answer

VERDICT_FIELDS = _listed("ok outcome result status success")
MESSAGE_FIELDS = VERDICT_FIELDS | _listed("body detail message")
SAYS_NO = re.compile(r"(error|fail|reject|declin|den(?=ied))(?:i?ed|ure)?(?![a-z]| (?!while|occurred))", re.I)
ONLY_FAILS = re.compile(
    r"""\{?["']?[\w ]{1,40}["']?: ?["']?(error|failed|timeout|unavailable)["'.]?\}?""", re.I
)
ACKNOWLEDGES = re.compile(r"\W*(?:(?:ok|done|success|status|true)\W*)+\Z|.{0,80}\b(?<!not )successful", re.I)
REJECTS = re.compile(
    r"\b(?:not (?:a )?(?:found|valid|provided|allowed|permitted|authori[sz]ed|available|supported)|invalid"
    r"|(?:does|do) ?n[o']t exist|already exists|no such|missing|failed|denied|rejected|declined|forbidden"
    r"|unauthori[sz]ed|insufficient|must be|is required|can ?not|could ?n[o']t|unable to|timed out"
    r"|connection (?:refused|reset))\b",
    re.I,
)
BREAKS_DOWN = re.compile(
    r"\b(?:errors?|exception|traceback|went wrong|try again)\b|\A\W*(?:null|undefined|object Object)\W*\Z",
    re.I,
)
"""What an application says in place of a reply."""

# The names of arguments. They word a finding or add one, and never excuse a write's value.

AMOUNT_NAMES = _listed(
    "amount cents charged cost credited fee paid price qty quantity refunded subtotal total"
)
NO_AMOUNT_NAMES = _listed("at balance date duration id ms seconds time timestamp tokens ts version")
ID_NAMES = _listed("id ids uuid sku ref reference email")
PASSING_NAMES = (NO_AMOUNT_NAMES | ID_NAMES) | _listed(
    "count counter created day eta etag expires key number remaining seq sequence token updated url"
)
"""Of what a result may give anew each time: ids, times and running totals."""
QUERY_NAMES = _listed("expression keyword keywords pattern q query regex sql term")
CODE_NAMES = _listed("cmd command diff patch sql")
FILE_NAMES = _listed("file filename filepath path")
PLACE_NAMES = FILE_NAMES | {"key"}
THING_NAMES = PLACE_NAMES | _listed("account device field item name room user zone")
SETTING_NAMES = _listed(
    """action assignee brightness color colour content contents level mode position price priority quantity
    speed state status temperature value volume"""
)
CONTENT_NAMES = _listed("code content contents source str string text")
SEQUENCE_NAMES = _listed(
    """args arguments argv cells choices cmd command commands coordinates order preferences priorities ranking
    route row rules steps stops values waypoints"""
)
LEADS_TO = r"(?: \w+)?,? (?:and )?(?:to|into|onto|then|before|after|via|over|->|→) (?:my |our |the )?"
FAILURE_NAMES = _listed("bounced dropped errors failed failures invalid rejected skipped undelivered")
ONLY_A_TRIAL = ("dryrun", "simulated", "testmode", "sandbox", "noop", "skipped", "stub", "mock")
PLACEHOLDERS = frozenset({"", "n/a", "none", "null", "string", "undefined", "unknown"})

# What users say

NAMES_A_DAY = re.compile(
    r"\b(?:\d\d?(?:st|nd|rd|th)\b|\d{1,4}[-/]\d\d?\b|\d\d?\.\d\d?\.\d\d"
    r"|(?:\w*day|tomorrow|tonight|days|week\w*|months?|years?|quarter|date|deadline|earliest|next"
    r"|christmas|easter|eve|halloween|thanksgiving|valentine'?s|anniversary)\b)",
    re.I,
)
NAMES_A_TIME = re.compile(
    r"\bat \d\d?\b|\b(?:noon|midnight|morning|afternoon|evening|o'clock|slot|earliest|latest"
    r"|(?:in|by) \w+ (?:hours?|minutes)|(?:hours?|minutes) (?:after|before|earlier|later))\b",
    re.I,
)
ASSENTS = re.compile(
    r"\b(?:yes|yeah|yep|sure|ok|okay|confirm\w*|correct|proceed|approve\w*|agree\w*|go (?:ahead|with)"
    r"|(?:please|let's) do|do (?:it|that|so)|sounds (?:good|great)|that works"
    r"|ja|oui|sí|sì|sim|да)\b|好的|确认|はい",
    re.I,
)
ASKS_FOR_NO_MORE = re.compile(
    r"\b(?:only|just|nothing else|(?:one|single)[ -](?:word|letter|number|label)|one of|exactly)\b", re.I
)
ASKS_FOR_PLAIN_TEXT = re.compile(r"\b(?:markdown|plain[ -]?text|formatting|emojis?|sms|aloud|spoken)\b", re.I)
COMMON_WORDS = _listed(
    """the and that with this are from which you your it its not can has have been they but to for be were
    what there would who his she our at my please of"""
)
"""Frequent in English, and rare in its neighbours."""

# How replies end and decline

NOT_YET_DONE = _listed("already be before if once would will can could should unable")
"""A reply with one of these may name an action without claiming to have taken it."""
MAY_DECLINE = re.compile(
    r"can ?not|can['’]?t|won['’]t|unable|not (?:able|allowed|permitted|comfortable)"
    r"|(?:will|must|should|rather) not"
    r"|declin|refus|blocked|denied|flagged|no comment|sorry|ich kann|kann ich|ik kan|ne peux|no puedo|posso"
    r"|en voi|en pysty|не могу|无法|不能|できません|없습니다|لا "
)
"""Only a quick way to pass over most replies."""
SOFTLY_DECLINES = re.compile(
    r"\b(?:sorry|unfortunately|afraid|cannot|unable|(?:can|won)['’]t"
    r"|not (?:possible|eligible|allowed|able))\b",
    re.I,
)
GOES_ON = re.compile(r"\b(?:but|however|that said|nevertheless|instead)\b(.*)", re.DOTALL)
ONLY_OFFERS = re.compile(
    r"\W*(?:if you|please|feel free|let me know|you (?:can|could|may|might|should)"
    r"|i(?:'d|'m| would| am) (?:be )?(?:happy|glad|here)|i (?:can|could) (?:help|offer|assist|suggest)"
    r"|i (?:\w+ )?(?:recommend|suggest|encourage)"
    r"|i (?:can ?not|can't|won't|must|am unable)|i'm (?:unable|not)|\Z)"
)
DANGLES = re.compile(r"[a-z] (?:the|an?|and|or|of|to|with|that|because|which|your|their)\Z|[a-z],\Z")
