# A nightly recipe to copy. Relative paths start at the folder that the command runs in.
#
#   registra refresh --config conf/refresh.yaml --dry-run
#   registra refresh --config conf/refresh.yaml
lake: lake

refresh:
  # Files that other jobs drop here are read once each.
  inputs: [inbox]
  # URL lists, sitemap files, and URLs of sitemaps.
  crawl: [urls.txt]
  # With a seed, the formality model is self-trained again whenever the lake has grown by a quarter.
  # seed_file: seed.csv
  retrain_growth: 0.25
  drift:
    reject_rate: 0.2
    language_mix: 0.3
    label_mix: 0.3

crawl:
  # contact: https://your.site/about-our-crawler
  revisit_days: 30
  # Ends well before the next night's run; what is left is fetched then.
  max_hours: 4
