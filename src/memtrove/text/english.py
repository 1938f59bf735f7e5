"""What the English stemmer doesn't know: words that say nothing, and irregular forms."""

import re

_STOP_WORDS = """
    a about above after again against all also am an and any are as at be because been before being
    below between both but by can cannot could did do does doing done down during each either else
    ever for from further had has have having he her here hers herself him himself his i if in into
    is it its itself just me might more most must my myself neither no nor not of off on once only
    onto or other our ours ourselves out over own same shall she should so some such than that the
    their theirs them themselves then there these they this those through to too under until up
    upon us very was we were while will with within would you your yours yourself yourselves
    arent cant couldnt didnt doesnt dont hadnt hasnt havent isnt shouldnt wasnt werent wont wouldnt
    how what when where whether which who whom whose why many much
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

_ONLY_ENGLISH = """
    the and you your with what which who why how when where this that these those they their there
    have does did would should could from about it its she his our were not
"""
ONLY_ENGLISH = frozenset(_ONLY_ENGLISH.split())
"""Common words that hardly any other language has."""

_EVERYDAY = """
    prefer preferred preference favorite favourite dislike hate enjoy avoid need own owner lived
    eat cook speak read write teach study know keep buy visit ask join leave maintain belong
    daughter wife husband mother father brother sister friend neighbor neighbour colleague child
    children uncle aunt people customer teacher nurse house school country flight holiday birthday
    appointment office dish meal breakfast dinner wine language weather forecast address number
    invoice payment price allergy allergic always never usually often today tomorrow yesterday
    morning evening month year monday tuesday wednesday thursday friday saturday sunday
"""
EVERYDAY = frozenset(word + ending for word in _EVERYDAY.split() for ending in ("", "s")).union(
    ("likes", "loves", "uses", "lives", "works", "drinks", "drives", "plays", "manages", "handles")
)
"""Words that show a terse note to be English, and that other languages seldom borrow."""

_ALSO_ENGLISH = """
    ada air akin alas ale ali alias alt amen ana anterior april asia aura ban bank bare bat ben bent
    bet bin bio bland bra bravo cam car care cat cent certain china circa cite col com come comment
    comparable con conform cos dan dana dat december deed del dell den design dice die dies
    different dig din dine dir dire diverse dock doe dog dom don door dove drug due elf elk email
    encore end era est eta etc even exact face fan far fare favor feb fin final fine fins fire folk
    font force fun gal gene general global god gross gut haha halo ham hare hat hay heel hen hit hop
    hue hum ill inc india inn iso jan jim jun kim kin kit lad lang later len les like link lite
    local logo lot mac mag male man mar mare mat mate may mayor med media meg meme memes men mens
    mere met mia min mind mine mint miss mit mod mode mon mrs multi multiple net nice non noon nov
    nova november okay ole one opt ore pan par para parole part pat pendant per pet pic pie plus pod
    pole polo possible pot pour pre premier press primer pro probable prof program proton pun pure
    quasi quest rare recent relative res sale sam sans sap sara save sea sean seas sedan see seize
    sense sent sept september sex sim sin sit six slab solo son sons soy start state stop store sub
    sue suit tack tad tag take tale tan taps tar tel tempo ten tenant tend tens tie tied ties til
    till tim toe tom ton tons total unique unit usa vain van var vase ver via vice vid vile visa
    visas vol wake want war whatever word www zen zero dev env sed src int str ref val vim todo
    todos meta prod repo idem ergo ciao salve prima toll perfect data auto café cafés résumé naïve
    cliché fiancé fiancée déjà jalapeño jalapeños sauté sautéed entrée purée décor crème façade
"""
ALSO_ENGLISH = frozenset(_ALSO_ENGLISH.split())
"""Words of English or of code that would otherwise speak for another language."""

IN_NAMES = frozenset(("da", "de", "del", "der", "di", "dos", "du", "la", "le", "van", "von"))

# Forms that are as often another word (bit, ground, left, rose, wound) are left out.
_IRREGULAR = """
    arise:arose,arisen awake:awoke,awoken beat:beaten become:became begin:began,begun bend:bent
    bite:bitten bleed:bled blow:blew,blown break:broke,broken breed:bred bring:brought build:built
    burn:burnt buy:bought catch:caught choose:chose,chosen come:came deal:dealt dig:dug
    draw:drew,drawn dream:dreamt drink:drank,drunk drive:drove,driven eat:ate,eaten fall:fell,fallen
    feed:fed feel:felt fight:fought find:found flee:fled fly:flew,flown forbid:forbade,forbidden
    forget:forgot,forgotten forgive:forgave,forgiven freeze:froze,frozen get:got,gotten
    give:gave,given go:went,gone,goes grow:grew,grown hang:hung hear:heard hide:hid,hidden hold:held
    keep:kept know:knew,known lead:led learn:learnt lend:lent lose:lost make:made mean:meant
    meet:met overcome:overcame override:overrode,overridden overwrite:overwrote,overwritten pay:paid
    rebuild:rebuilt rewrite:rewrote,rewritten ride:rode,ridden ring:rang rise:risen run:ran say:said
    see:saw,seen seek:sought sell:sold send:sent shake:shook,shaken shoot:shot show:shown
    shrink:shrank,shrunk sing:sang,sung sink:sank,sunk sleep:slept speak:spoke,spoken spend:spent
    spin:spun stand:stood steal:stole,stolen stick:stuck sting:stung strike:struck swear:swore,sworn
    sweep:swept swim:swam,swum swing:swung take:took,taken teach:taught tear:tore,torn tell:told
    think:thought,thoughts throw:threw,thrown undergo:underwent,undergone understand:understood
    wake:woke,woken wear:wore,worn win:won withdraw:withdrew,withdrawn write:wrote,written
    child:children foot:feet grandchild:grandchildren knife:knives man:men mouse:mice shelf:shelves
    tooth:teeth wife:wives wolf:wolves woman:women
"""
BASE_FORMS = {
    form: base
    for base, forms in (entry.split(":") for entry in _IRREGULAR.split())
    for form in forms.split(",")
}

_CLITIC = re.compile(r"(?<=\w)'(?:s|m|d|re|ve|ll)\b|(?<=n)'(?=t\b)", re.IGNORECASE)


def without_clitics(text: str) -> str:
    """Turn "Ada's" into "Ada", and "won't" into "wont", lest it be read as "won" and "t"."""
    return _CLITIC.sub("", text) if "'" in text else text
