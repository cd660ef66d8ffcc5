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
    runs-on: ubuntu-latest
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
      - run: pytest --rag-cases=rag --rag-report=report.md --rag-report=report.html
      - if: ${{ !cancelled() && hashFiles('report.md') != '' }}
        run: cat report.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: report.html
