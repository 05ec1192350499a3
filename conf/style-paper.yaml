# Kole's recipe for Dutch style embeddings. Whether you may use the data is for you to check in Reddit's terms.
#
#   registra run 'corpora/*.corpus.zip' --config conf/style-paper.yaml --lake lake
#   registra stel --output stel-nl --formality formality.csv --simplicity simplicity.csv --lake lake
#   registra train style --tables --config conf/style-paper.yaml --lake lake
#
# The last command trains RobBERT 36 times, and resumes where it was stopped.

# Language by langdetect's top three; random mismatches; at most 2,500 and 1,000 texts an author, and no limit;
# triplet and contrastive loss; margins 0.4, 0.5 and 0.6; seeds 8, 1409 and 1812; 4 epochs of 8 triplets a step.
preset: paper

language:
  keep: [nl]

triplets:
  languages: [nl]

# The thesis labels nothing.
models:
  formality: none
  registers: none
  quality: none

# The thesis took these from ConvoKit's subreddit corpora, for 2015 to 2018.
reddit:
  subreddits: [
    ADODenHaag, AjaxAmsterdam, Alkmaar, Almere, Amersfoort, Amstelveen, Amsterdam, Arnhem, BeermoneyNL, Brabant,
    Breda, cirkeltrek, D66, Delft, DenBosch, DeStagair, Deventer, DNDNL, Dordrecht, Drenthe, dutch, DutchFIRE,
    DutchHipHop, efteling, eindhoven, enschede, Eredivisie, fcgroningen, feyenoord, Forum_Democratie, FreeDutch,
    Friesland, Gelderland, geldzaken, Geschiedenis, Gouda, GroenLinks, Groningen, Haarlem, HetHuisAnubis, hilversum,
    ik_ihe, juridischadvies, klokmemes, knvb, kopieerpasta, learndutch, Leeuwarden, Leiden, lekkerspelen, limburg,
    maastricht, marktplaats, medejongeren, motorfietsen, nederlands, nietdespeld, Nijmegen, noordholland,
    okemakkermaloot, papgrappen, partijvoordedieren, PlaceNL, Poldersocialisme, Politiek, PolitiekeMemes, PSV, PVV,
    RMTK, Roermond, Rotterdam, strips, StudyInTheNetherlands, TheHague, thenetherlands, Tilburg, tokkiefeesboek,
    tokkiemarktplaats, TUDelft, twente, universityofamsterdam, UniversityofTwente, Utrecht, utwente, wageningen,
    VeganNL, Veluwe, widm, Zeeland, zoetermeer, zuidholland, Zwolle,
  ]
