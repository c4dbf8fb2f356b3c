# Copy to .github/workflows/foible.yml. It runs the checks in foible.yaml on each pull request, and each night.
name: foible

on:
  pull_request:
  # A pull request plays the scenarios that it did not touch. Only a live run can see a provider change a model.
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: foible-${{ github.ref }}
  cancel-in-progress: true

jobs:
  behaviour:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      # foible is not on PyPI. Set this repository variable to a folder in your checkout, such as
      # ./vendor/foible, or to a git URL with a commit: git+https://HOST/OWNER/foible@COMMIT
      FOIBLE_SOURCE: ${{ vars.FOIBLE_SOURCE }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install foible
        # Install your own application in this step too.
        run: pip install "${FOIBLE_SOURCE:?Set the repository variable FOIBLE_SOURCE}"

      - name: Cache the sentence encoder
        # The nightly run fills it for every branch: a pull request's own cache serves only itself.
        uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface
          key: foible-encoder

      - name: Check behaviour
        # Any exit code but 0 fails the job. The report also goes to the run's summary page.
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          LIVE: ${{ github.event_name == 'pull_request' && 'changed' || 'all' }}
        run: |
          mkdir -p reports
          foible check --live "$LIVE" --md --html reports/foible.html --junit reports/foible.xml > reports/foible.md

      - name: Keep the reports and the recordings
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: foible
          include-hidden-files: true
          path: |
            reports
            .foible/last

      - name: Comment on the pull request
        # A pull request from a fork gets neither secrets nor the right to comment.
        if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
        run: |
          # Without a report, an earlier run's verdict must not be left standing.
          if [ ! -s reports/foible.md ]; then
            mkdir -p reports
            echo "## foible check: NO VERDICT. The job's log says why." > reports/foible.md
          fi
          gh pr comment "$PULL_REQUEST" --body-file reports/foible.md --edit-last --create-if-none
