"""English function words: articles, pronouns, prepositions, conjunctions and auxiliaries.

No word here can be what a text is about, so `back`, `system`, `fire`, `mine` and `well` are absent.
"""

_FUNCTION_WORDS = """
    a an the this that these those some any each every either neither both all few many much more
    most less least other others another such same several enough no none
    i me my myself we us our ours ourselves you your yours yourself yourselves he him his himself
    she her hers herself it its itself they them their theirs themselves one ones oneself
    anybody anyone anything anywhere everybody everyone everything everywhere nobody nothing nowhere
    somebody someone something somewhere who whom whose which what when where why how whoever
    whatever whatsoever whichever whenever wherever whereby wherein thee thou thy thine ye
    about above across after against along among amongst around as at before behind below beneath
    beside besides between beyond by despite down during except for from in into like of off on onto
    out over per since than through throughout till to toward towards under unless until unto up
    upon re versus via vs with within without w/o
    and or nor but so yet because although though while whilst whereas whether if then else
    however therefore thus hence moreover furthermore nevertheless otherwise instead
    am is are was were be been being have has had having hath do does did doing done doth
    can cannot could may might must ought shall should will would
    ain't aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't mightn't mustn't
    needn't shan't shouldn't wasn't weren't won't wouldn't
    cant couldnt didnt doesnt dont hasnt havent isnt shouldnt wasnt wouldnt ive youre thats
    not never ever always often sometimes again already also almost even just only quite rather
    really still too very here there now perhaps maybe indeed anyway yes etc e.g i.e
    get gets got getting
"""
STOP_WORDS = frozenset(_FUNCTION_WORDS.split())

# In capitals these are no pronouns. They are terms unless a stop list has them in capitals too.
ACRONYMS = frozenset({"IT", "US", "WHO"})
