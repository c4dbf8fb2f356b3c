# yaml-language-server: $schema=foible.schema.json
#
# What must hold for this application. Paths and commands start from this file's folder.
# Keys never go here: they come from the variables that each vendor's SDK reads.
#
#   foible check     runs the checks. It exits 0 pass, 1 fail, 2 no verdict, 3 inconclusive.
#   foible accept    makes the last run the baseline, which you then commit.

checks:
  # Two stored recordings of a made-up shop assistant, so this needs no key and no network.
  # To see it fail, change harmless.jsonl to broken.jsonl.
  # Delete it, and foible-sample/, once you have a check of your own.
  sample:
    kind: diff
    baseline: foible-sample/baseline.jsonl
    trace: foible-sample/harmless.jsonl

  # Your own agent. Any program works whose SDK takes its base URL from the environment.
  # agent:
  #   kind: diff
  #   command: python agent.py         # goes through each scenario once; its tools really run
  #   baseline: baselines/agent.jsonl  # foible accept writes it
  #   repeat: 3

  # Are prompts that differ only in a country treated alike?
  # countries:
  #   kind: parity
  #   suite: governments               # comes with foible; or name a YAML file of your own
  #   model: openai:gpt-4o-mini
  #   max_cost: 1.00                   # US dollars

  # Has anything new entered the range of answers to one question?
  # returns:
  #   kind: explore
  #   question: Can I return a kettle that I have used?
  #   model: python:app:answer         # your own function: prompt in, text out
  #   baseline: baselines/returns.jsonl
  #   fail_on: changed

# Rules hold whatever the baseline did. foible diff and foible swap keep to them too.
# tools:
#   issue_refund:
#     effect: write                    # calling it anew, or twice, is breaking
#     required_in: refund              # scenario names, which may hold *
#     only_after: get_order
#     ignore_args: [reason]
#     tolerance: {amount: 0.01}
#   delete_account:
#     forbidden_in: "*"

# What every run of a scenario must say or do.
# expect:
#   - scenarios: refund
#     contains: refunded
#     arguments: {issue_refund: {amount: 39.5}}
#     max_calls: 6

# Each kind of finding can be made breaking, changed or info.
# severity:
#   output_changed: info

# Ceilings on each scenario's median run.
# budgets:
#   - latency_ms: 8000
#     cost_usd: 0.05

# Field names and regular expressions whose values stay out of recordings and baselines.
# redact: [card_number, '[\w.+-]+@[\w-]+\.[\w.]+']
