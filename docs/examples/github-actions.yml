# Copy to .github/workflows/retrieval.yml. It expects a suite in rag/, and pytest-ragcheck in requirements.txt.
name: retrieval
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  retrieval:
    name: ${{ matrix.name }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: expert, markers: expert }
          - { name: adversarial, markers: manual_adversarial }
          # Health checks, ablations, and any case of another origin.
          - { name: health, markers: not expert and not manual_adversarial }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      # Only the reference retriever needs this: its model, vectors and index.
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/pytest-ragcheck
            ~/.cache/huggingface
          key: ragcheck-${{ hashFiles('rag/**') }}
          restore-keys: ragcheck-
      - run: pip install -r requirements.txt
      - run: pytest --rag-cases=rag -m "$MARKERS" --rag-report=report.md --rag-report=report.html
        env:
          MARKERS: ${{ matrix.markers }}
      - if: ${{ !cancelled() && hashFiles('report.md') != '' }}
        run: cat report.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report-${{ matrix.name }}
          path: report.html
