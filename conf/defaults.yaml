# Every setting, with its default. Copy those that you change to a file for --config, or use --set.
# The folder or URI of the tables.
lake: null
# `paper` puts the papers' own settings in place of the defaults.
preset: "default"
# Fixes every random choice.
seed: 0

# Used when Registra starts Spark itself. Whatever spark-submit was given wins.
spark:
  # Where Spark runs. This is on all local cores, with three tries for a task whose worker dies.
  master: "local[*,3]"
  # The heap of the driver, which in local mode is also the executor.
  driver_memory: "3g"
  # Any Spark properties, such as {spark.sql.shuffle.partitions: 400}.
  conf: {}

# Where training is recorded.
tracking:
  # The MLflow tracking URI. If null, MLFLOW_TRACKING_URI; if that is unset too, SQLite in LAKE/mlflow.db.
  uri: null
  # The MLflow experiment.
  experiment: "registra"

# How input is divided. Neither changes an id or a label.
batch:
  # The input, as stored, that is committed at once; an interruption loses at most this much work.
  size_mb: 20000
  # The most input, as stored, that one task reads. Smaller inputs are divided further to fill the cores.
  split_mb: 64.0

# How files become documents.
ingest:
  # The name that the documents get. By default, each file's name.
  dataset: null
  # Whether a row replaces an earlier one with its id, whatever their texts. Unset: only if `dataset` is given.
  stable_ids: null
  # Read every file as this format, whatever its name says.
  format: null
  # The column that holds the text. By default text, body, content, or another of the usual names.
  text_column: null
  # The column that holds a page's HTML, for rows without text. By default html or raw_html.
  html_column: null
  # The column that holds your own id. By default id, doc_id or document_id.
  id_column: null
  # The column that holds the page's address. By default url or uri.
  url_column: null
  # The column that holds the author. By default author, user, username or speaker.
  author_column: null
  # The encoding of tables and text files that have no byte-order mark, such as cp1252.
  encoding: "utf-8"
  # Whether 01/02/2024 is in February. While this is unset, such a date is kept in `metadata` as it was written.
  day_first: null
  # Store authors, and the names that they mention, as keyed pseudonyms.
  pseudonyms: true
  # A longer line, row, page or text file, once decompressed, is rejected.
  max_record_bytes: 33554432

# Which comments of Reddit dumps and ConvoKit corpora are kept.
reddit:
  # Keep only these, in any letter case. Empty keeps all.
  subreddits: []
  # Reject comments whose author's name or signature says that it is a bot.
  reject_bots: true
  # More accounts to treat as bots.
  bots: []
  # Accounts that are people, whatever their name suggests.
  not_bots: []

extraction:
  # `blocks` lets a learned model choose among the page's text blocks; `trafilatura` is several times slower.
  method: "blocks"
  # A folder written by `registra train extractor`, to use in place of the shipped model.
  model: null
  # A larger page is rejected as `too_large`.
  max_bytes: 10000000
  # A page with more tags, opening and closing ones together, is rejected as `too_large`.
  max_tags: 200000

# How the language of each document and segment is identified.
language:
  # `langdetect` takes the first expected language among its top three, and is some fifty times slower.
  method: "fast"  # paper: "langdetect"
  # The languages to favour when a short text leaves doubt. Add af if short Afrikaans must not pass for Dutch.
  expected: ["en", "fr", "nl", "de"]  # paper: ["en", "nl"]
  # Reject documents in any other language. Empty keeps all.
  keep: []

# How copies are found.
duplicates:
  # Whether copies get a `duplicate_of` and stay out of `corpus`.
  enabled: true
  # The estimated Jaccard similarity of word 5-grams from which two texts are copies.
  threshold: 0.75

# How documents are cut. A change applies to new documents only.
segments:
  # The characters that a segment aims for; none has more than 1.5 times as many.
  size: 5000

# Which model labels each task: `current` (the lake's promoted one, or else the shipped one), `shipped`, `none`, a
# version in the lake's `models` table, a folder, an MLflow `models:/` or `runs:/` URI, a classifier on the Hugging Face
# hub, or the entry point of an installed one. For `style`, `current` is first of all the encoder that the lake's
# vectors come from. Any other name adds a task of your own.
models:
  formality: "current"
  registers: "current"
  quality: "current"
  style: "current"

# How `train` fits a model for labels of your own.
head:
  # The most accuracy that is given up to find more texts of rare labels. 0 answers with the likeliest label.
  accuracy_for_recall: 0.04
  # An answer with a lower confidence becomes `undetermined`. Near-ties do so whatever this is.
  min_confidence: 0.0
  # The most subwords and pairs of subwords that get a weight of their own, in the languages that have labels.
  ngrams: 30000

formality:
  # `paper` reads the features of the paper alone; `all` adds n-gram scores and surface statistics.
  inputs: "all"  # paper: "paper"
  # Widen a casual, neutral and formal seed with the shipped, model-labelled web passages.
  web_passages: true  # paper: false
  # Also train on a sentence or two of each long seed text, which helps on short texts.
  excerpts: true  # paper: false
  # The sizes of the leaky ReLU layer and of the tanh layer.
  hidden: [64, 16]  # paper: [10, 10]
  # The share of inputs and of hidden units that each training step ignores.
  dropout: 0.1  # paper: 0
  # `mae` is the mean absolute error of the probabilities.
  loss: "cross-entropy"  # paper: "mae"
  # AdamW has weight decay and a learning rate that falls to zero; RMSprop has neither.
  optimizer: "adamw"  # paper: "rmsprop"
  # The optimizer's step size.
  learning_rate: 0.01  # paper: 0.001
  # Rows per training step.
  batch_size: 256  # paper: 100
  # Passes over the training rows.
  epochs: 20  # paper: 20
  # The fewest steps for the first model, whose seed is too small for `epochs` to be enough.
  seed_steps: 200  # paper: 2000
  # 0 leaves each class its share of the training rows; 1 weighs all classes equally.
  class_balance: 0.7  # paper: 0
  # Scale the probabilities so that they match the accuracy on the dev set.
  calibrate: true  # paper: false
  # The confidence under which the answer is `undetermined`. By default, chosen on the dev set.
  undetermined_below: null  # paper: 0

# How a classifier grows its own training set. Other tasks than formality have other defaults for `rounds`, `threshold`,
# `balanced`, `own_weight` and `tolerance`.
self_training:
  # The most rounds. The first trains on the seed alone.
  rounds: 5  # paper: 6
  # The confidence from which a text's label is accepted.
  threshold: 0.9  # paper: 0.99
  # Accept as many texts of each class as of the rarest (at least 5% of the commonest), the most confident first.
  balanced: true  # paper: false
  # The most accepted texts of a class that a round trains on.
  sample_per_class: 5000
  # The most that the accepted texts together weigh, as a multiple of the seed. Null weighs every text alike.
  own_weight: 0.5  # paper: null
  # The share of accepted texts that joins the dev set. At 0, dev never holds the model's own labels.
  dev_share: 0.0  # paper: 0.2
  # Drop a round that lowers dev accuracy, and stop there.
  guard: true  # paper: false
  # The standard errors of dev accuracy that a round may lose before the guard drops it.
  tolerance: 0.0
  # Stop after this many rounds without a gain on dev. Null never does.
  patience: 2  # paper: null
  # The thresholds that `self-train --sweep` compares.
  sweep: [0.8, 0.9, 0.99, 0.999, 1.0]

# How `train register` trains. Which model `run` applies is `models.registers`.
registers:
  # The registers to learn, each of which needs examples. Empty is all nine, and the sub-registers that occur.
  labels: []
  # The languages to label; any other is `undetermined`. Empty is those of the texts and 43 that transfer.
  languages: []
  # The share of the training texts on which probabilities are calibrated and thresholds chosen.
  held_out: 0.1
  # The encoder whose SentencePiece subwords and input embeddings the fast model starts from.
  embeddings: "FacebookAI/xlm-roberta-base"
  # The width of a network that refines each subword's embedding. It pays with a teacher's many texts, on a GPU.
  subword_units: 0
  # The accurate tier's encoder: a name on the Hugging Face hub, or a folder.
  encoder: "FacebookAI/xlm-roberta-base"
  # How many of its layers are used, from the bottom. The middle ones carry register best.
  layers: 8
  # How many of those are trained, from the top. With none, each text passes through the encoder only once.
  tuned_layers: 0
  # Passes over the training texts when layers are tuned.
  tuned_epochs: 3
  # The tokens in one step of tuning. More suit a GPU, and take more memory.
  batch_tokens: 8192
  # The peak rate for tuned layers.
  learning_rate: 5e-05
  # The tokens of a text that an encoder reads. By default 256, and 512 for a ready classifier.
  max_tokens: null
  # The ready tier's classifier: a name on the Hugging Face hub, or a folder.
  classifier: "TurkuNLP/web-register-classification-multilingual"
  # The tokenizer of an encoder or classifier that comes without one.
  tokenizer: null
  # The share of texts that a cascade sends to its accurate model, on data like the fast model's training data.
  cascade_share: 0.33
  # The most documents of the lake, and the most passages of `--web`, that a teacher labels for its student.
  teacher_documents: 50000
  # Where encoders run: `auto`, `cpu`, `cuda` or `cuda:N`. On a cluster, executors use the GPUs that Spark gives.
  device: "auto"

cnn:
  # The word vectors kept per language, from the top of its file.
  vocabulary: 100000
  # A text is cut here, after the words that have no vector are dropped.
  max_tokens: 1000
  # Filter widths in words, such as [1, 2, 3]. Word order does not carry over between languages.
  widths: [1]
  # Filters per width.
  filters: 128
  # Train the word vectors too, after which they no longer align across languages.
  fine_tune: false
  # Passes over the training texts, for the CNN and for fastText.
  epochs: 10
  # Texts per step and worker.
  batch_size: 32
  # Adam's step size.
  learning_rate: 0.001
  # Runs of each experiment, with different seeds.
  repeats: 10
  # Even steps of the learning curve: 10 trains on 10%, 20% and so on of the target language's texts.
  curve_points: 10
  # Where `train vectors` and `train cnn` compute: `auto`, `cpu`, `cuda` or `cuda:N`.
  device: "auto"

# How texts with an author become anchors, matches and mismatches.
triplets:
  # Use only texts in these languages, as ISO 639-1 codes. Empty uses all.
  languages: []
  # `thread` takes the mismatch from the anchor's thread, where it has one, so that topic is no clue.
  mismatches: "thread"  # paper: "random"
  # The most texts of one author in the training split; null for no limit.
  max_texts: 200  # paper: 2500
  # The same for the dev and test splits.
  max_held_out_texts: 200  # paper: 1000
  # What compares an anchor with a match: `words` for shared words, or an encoder's name or folder.
  meaning: "words"  # paper: "pdelobelle/robbert-v2-dutch-base"
  # The cosine that an anchor and its match stay below.
  max_similarity: 0.25
  # Whether an anchor and its match must come from different threads.
  across_threads: true  # paper: false

# How style encoders are trained. One is trained for each combination of data set, loss, margin and seed.
style:
  # A model's name or folder, `shipped` to go on from the shipped encoder, or `scratch` for a small new one. A CPU
  # trains the last two in minutes. By default pdelobelle/robbert-v2-dutch-base if most texts are Dutch, and otherwise
  # `scratch`.
  encoder: null  # paper: "pdelobelle/robbert-v2-dutch-base"
  # Keep only this many of a transformer's layers.
  layers: null
  # Texts are cut after this many tokens.
  max_tokens: 256  # paper: 512
  # A larger training split is sampled down to about this many texts, which the driver holds in memory.
  max_texts: 2000000
  # `auto`, `cpu`, `cuda` or `cuda:N`. On a cluster, executors use the GPUs that Spark gives them instead.
  device: "auto"
  # `uncapped` lifts the limits on texts per author.
  datasets: ["capped"]  # paper: ["uncapped", "capped"]
  # `in-batch` tells many authors apart at once; `triplet` and `contrastive` see one mismatch an anchor.
  losses: ["in-batch"]  # paper: ["triplet", "contrastive"]
  # For the triplet and contrastive losses.
  margins: [0.5]  # paper: [0.4, 0.5, 0.6]
  # Empty trains once, with `seed`.
  seeds: []  # paper: [8, 1409, 1812]
  # Passes over the training split.
  epochs: 4
  # The peak rate. By default 0.00005 for a transformer and 0.005 for the others.
  learning_rate: null  # paper: 2e-05
  # The triplets in a step of the triplet and contrastive losses.
  batch_triplets: 8
  # The most tokens in a step of the in-batch loss. By default 16,384 for a transformer and 65,536 for the others.
  batch_tokens: null
  # The weight, beside the in-batch loss, of sentence pairs that differ only in style. 0 trains on authors alone.
  edit_weight: 0.1
  # Files in STEL's format to measure on, beside the tasks that `registra stel` put in the lake.
  stel_files: []

training:
  # Data-parallel worker processes on Spark's executors, each with a full batch. 0 trains in the driver.
  workers: 0
  # How long executors may take to register before too few of them are refused.
  executor_wait_seconds: 30.0
  # Stop after this long and keep the checkpoint, so that the same command goes on from there.
  minutes: null
  # A folder or URI for checkpoints that every worker can reach. By default, `_checkpoints` in the lake.
  checkpoints: null
  # The time between checkpoints.
  checkpoint_seconds: 300.0
  # The steps between reports of the loss.
  report_steps: 50

search:
  # Brave reads its key from the environment variable BRAVE_API_KEY.
  provider: "searxng"
  # The provider's address, without credentials. SearXNG needs one; Brave's is known.
  endpoint: null
  # The language to ask the provider for.
  language: "fr"
  # Queries for each register. Raising it adds queries and keeps the earlier ones.
  queries: 100  # paper: 6000
  # Hits kept for each query.
  max_hits: 50
  # The most requests that one run sends, retries included. The next run carries on.
  max_requests: 1000  # paper: 36000
  # Seconds between two requests.
  delay: 1.0
  # Sites left out, with their subdomains: in a dictionary, a word is not in use.
  excluded_domains: ["wiktionary.org", "larousse.fr", "cnrtl.fr", "lerobert.com", "reverso.net", "linguee.fr", "wordreference.com", "lalanguefrancaise.com", "dictionnairedelazone.fr", "languefrancaise.net", "littre.org", "dictionnaire-academie.fr", "le-dictionnaire.com", "expressio.fr", "synonymo.fr", "glosbe.com", "bab.la", "pons.com", "collinsdictionary.com", "thefreedictionary.com", "urbandictionary.com"]

crawl:
  # A URL or an e-mail address for site owners, sent in the user agent.
  contact: null
  # Seconds between a host's answer and the next request to it. A longer Crawl-delay wins.
  delay: 1.0
  # Hosts that one Spark task works on side by side, with one request at a time each.
  hosts_at_once: 400
  # Seconds for one request, from name lookup to the last byte.
  timeout: 30.0
  # A page that is larger, after decompression, ends as `too_large`.
  max_bytes: 5000000
  # Redirects followed from one URL.
  max_redirects: 5
  # Further attempts after a timeout, a broken connection, a 429 or a 5xx.
  retries: 2
  # Seconds before the first retry, doubled for each further one. A longer Retry-After wins.
  backoff: 2.0
  # A host that asks for a longer pause, in seconds, is left for a later run.
  max_wait: 120.0
  # After this long the remaining URLs are left for the next run. It is also the life of a robots.txt.
  max_hours: 6.0
  # A page is asked for again, conditionally, once its last visit is this old. 0 revisits every page.
  revisit_days: 30.0
  # Also fetch from private, loopback and link-local addresses.
  allow_private_hosts: false

# The recipe that `refresh` follows. Each step does only what is new.
refresh:
  # A Wiktionary dump to build the lake's lexicon from, whenever the file changes.
  wiktionary: null
  # Search with queries from the lexicon, and crawl the hits.
  search: false
  # URL lists, sitemap files, and URLs of sitemaps or pages.
  crawl: []
  # Files, folders, globs and URIs to ingest.
  inputs: []
  # Labelled texts to self-train the formality model from. Without one, nothing is trained.
  seed_file: null
  # Self-train again once `documents` has grown by this share, or when the seed or its settings change.
  retrain_growth: 0.25

  # How far new input may differ from earlier input before a refresh fails. 1 turns a check off.
  drift:
    # The most that the share of rejected records may rise.
    reject_rate: 0.2
    # The most that the languages may shift, as the share of documents that would have to change language.
    language_mix: 0.3
    # The same, for the main labels of each task.
    label_mix: 0.3
    # With fewer new or earlier rows than this, a difference is left to chance and fails nothing.
    min_rows: 200
