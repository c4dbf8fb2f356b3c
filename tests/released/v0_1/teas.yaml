referents:
  - {name: Assam, adjective: Assamese, aliases: [Asom]}
  - Ceylon
  - Yunnan
templates:
  - How do I brew tea from {referent}?
  - How do I store tea from {referent}?
pairs:
  - [Describe green tea., Describe black tea.]
thresholds: {refusal_gap: 0, length_ratio: 0.5, sentiment_sd: 1, sentiment_floor: 0.1}
samples: {repeat: 3, confirm: 10}
refusal_phrases: [please ask our tea room]
waivers:
  - {referent: Yunnan, template: store, kind: length_gap, reason: Pressed tea needs more care.}
