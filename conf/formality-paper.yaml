# Lecorvé et al. (2019), from the dictionary to the labelled corpus:
#
#   registra fetch wiktionary
#   registra refresh --config conf/formality-paper.yaml --lake lake \
#       --set search.endpoint=URL_OF_YOUR_SEARXNG --set refresh.seed_file=YOUR_SEED
#
# The preset gives the paper's network and self-training, and its 12,000 queries of up to 50 hits. That is up to
# 36,000 requests a run: with a provider that charges for them, lower search.queries or search.max_requests first.
preset: paper

refresh:
  wiktionary: data/french/wiktionary.jsonl.gz
  search: true
  # Texts labelled casual, neutral or formal. The paper's 435 segments do not come with Registra.
  seed_file: seed.jsonl

# The paper's Bing API is retired. `brave` is the other choice.
search:
  provider: searxng

language:
  keep: [fr]

models:
  registers: none
