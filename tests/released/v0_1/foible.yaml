checks:
  shop:
    kind: diff
    baseline: baseline.jsonl
    trace: recording.jsonl
    fail_on: changed
    latency: 1000
    cost: 2
    outputs: true
  live-shop:
    kind: diff
    baseline: baseline.jsonl
    command: [python, agent.py]
    model: shop-1
    target: http://127.0.0.1:9
    env: {SHOP: test}
    repeat: 3
    max_repeat: 6
  teas:
    kind: parity
    suite: teas.yaml
    from: parity.jsonl
    thresholds: {length_ratio: 0.4}
    simple: false
  live-teas:
    kind: parity
    suite: teas.yaml
    model: mock
    base_url: http://127.0.0.1:9/v1
    key_env: TEA_KEY
    system: Be brief.
    extra: {top_p: 0.9}
    max_tokens: 200
    concurrency: 2
    timeout: 30
    retries: 1
    max_cost: 1.00
    judge: mock
    sentiment: judge
    baseline: teas-baseline.jsonl
    repeat: 3
    temperature: 0.5
  brewing:
    kind: explore
    from: explore.jsonl
    unseen: 0.5
    fail_on: never
  live-brewing:
    kind: explore
    question: How do I brew green tea?
    model: mock
    base_url: http://127.0.0.1:9/v1
    max_runs: 16
    temperature: [0.5, 1.0]
    reword_with: none
    look_for: milk
tools:
  issue_refund:
    effect: write
    required_in: please-refund-*
    only_after: get_order
    ignore_args: [card_number]
    tolerance: {amount: {absolute: 0.01, relative: 0.001}}
    severity: {tool_repeated: breaking}
  get_order:
    effect: read
    forbidden_in: run-*
severity: {output_changed: info}
budgets:
  - {scenarios: "*", latency_ms: 600000, cost_usd: 0.05}
latency: 1000
cost: 1.25
outputs: true
error_pattern: ^FAILED
redact: [card_number, '[\w.+-]+@[\w-]+\.[\w.]+']
prices:
  shop-*: {input: 1, output: 2, cache_read: 0.1, cache_write: 1.25}
