"""Model-written lists of what Wiktionary marks too seldom. They are inflected and merged when a lexicon is built."""

ANIMALS = """
agneau aigle âne araignée autruche baleine bécasse biche biquet blaireau boeuf bouc bourrique brebis cabri cafard
caille canard chacal chameau chat chaton cheval chèvre chien chienne chiot cloporte cochon colombe coq corbeau crapaud
crevette dinde dindon écureuil éléphant escargot fouine fourmi girafe gorille grenouille guenon hibou hyène jument
lapin lézard lièvre limace lion loup macaque marmotte merle minet moineau morue mouche mouton mule oie ours paon
perroquet pigeon pintade porc pou poule poulet poussin puce putois rat renard requin sangsue serpent singe souris
taupe taureau thon tigre tortue truie vache vautour veau vipère zèbre
"""

ONOMATOPOEIA = """
ah ahah ahahah aïe areu argh arf atchoum badaboum bah bam bang bé beh ben berk beuh beurk bim bing bip blabla blam bof
boing bouh boum broum brr bz bzz chut clac cocorico coin-coin crac cric croâ cui-cui ding dong drelin dring eh euh
flac floc froufrou glagla glouglou gloups gnagna grr ha haha hahaha han hé héhé hein hem hep heu hi hi-han hihi hihihi
hm hmm ho holà hop hou houlà hourra hum meuh mh mhm miam miaou mmh mouah mouahaha mouais niark oh ohé olé ouaf ouah
ouf ouh ouille ouin oula oulà oups ouste paf patapouf patatras pf pff pfiou pfou pif plaf ploc plop plouf pouah pouet
pouf prout psitt psst pschitt rah rha rho roh ronron schlack slurp smack snif sniff splash tac tagada tchac tic-tac
toc tss vlan vroum waouh wouah wow youpi zou zz
"""

SMS = """
2m1 2main a+ a2m1 ajd apl askip att auj avc bb bcp bg bi1 biz bizz bjr bn bsr bsx btw bz ché chui chuis ckoi cmb cmt
cpg dc dmg dnc dsl ds fb fdp ftg frr fo gt irl jms jpp jsp jss jsuis jtm jtd jte jme jle jvais jpeux jsais jcrois
jpense jai jvai jveux jrs ke kel kelk kelkun keske ki kk koi koi29 kom komen kan kdo lol lmao mci mdr mdp mnt mtn msg
mrc nan nn nrv ns ntm oklm omg osef oué ouep pa pb pbm pcq pck pk pkoi plz pls pq pr pquoi psk ptdr ptetre ptet ptit
ptite ptits ptn qd qq qqc qqch qqchose qqn qqun qques qqs rdv ri1 sava slt srx stp svp tg tj tjr tjrs tjs tkl tkt tlm
tmtc tps tqt trkl trql tro ts tt tte ttes vrm vrmt wsh wtf xd xptdr yavait zik
"""

ANGLICISMS = """
airbag asap background bashing best-of best-seller blog box boss brainstorming briefing bug business buzz cash casting
challenge coach coaching cool crush deadline deal dealer design discount e-mail email fake fan fashion fast-food
feedback feeling flyer follower fun gameplay gamer geek glamour hashtag has-been hype lifestyle live look looser loser
low-cost mail make-up manager marketing meeting must news newsletter nickname overdose pack packaging parking people
pitch planning playlist podcast post process replay scoop selfie sexy shopping show smartphone soft speed spoiler
sponsor staff star start-up story streaming stress teaser team timing top topic trendy tweet update vintage week-end
weekend
"""

ANGLICISED_VERBS = """
booster, checker, customiser, forwarder, impacter, liker, relooker, shooter, tweeter, faire sens, faire du sens, être
en charge de, être en charge d', être en charge du, être en charge des, être supposé, être confortable avec, adresser
un problème, adresser le problème, prendre pour acquis, être sous contrôle, appliquer pour, demander une question,
sauver du temps, prendre une chance, rencontrer les objectifs, être anxieux de
"""

ANGLICISED_PHRASES = """
en termes de, en terme de, basé sur, basée sur, basés sur, basées sur, à date, dû au fait, so what, of course, by the
way, too much, oh my god, no way, no comment, my bad, low cost, has been
"""

WORDS = {"animal": ANIMALS, "onomatopoeia": ONOMATOPOEIA, "sms": SMS, "anglicism": ANGLICISMS}
