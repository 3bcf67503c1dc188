# Tests the book, and publishes it to GitHub Pages with Colab buttons that open this repository.
# book/teaching.md explains the two repository variables, BOOK_REF and BOOK_SOLUTIONS.
name: book

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

concurrency: ${{ github.workflow }}-${{ github.ref }}

permissions:
  contents: read

env:
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu # gigabytes less than the CUDA build

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    outputs:
      commit: ${{ steps.checkout.outputs.commit }}
    steps:
      - id: checkout
        uses: actions/checkout@v5
        with:
          ref: ${{ github.event_name != 'pull_request' && vars.BOOK_REF || '' }}
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: bash .ci/run

  publish:
    needs: test
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-24.04
    permissions:
      contents: write # for the colab branch
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    env:
      BOOK_ADDRESS: ${{ github.server_url }}/${{ github.repository }}
      BOOK_SOLUTIONS: ${{ vars.BOOK_SOLUTIONS }}
      STAMP: built-${{ github.run_id }}-${{ github.run_attempt }}.txt
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ needs.test.outputs.commit }}
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make book kit
      - run: .venv/bin/python -m tools.publish
      - run: cp -r _build/kit _build/html/kit
      - run: echo "$STAMP" > "_build/html/$STAMP"
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html
      - id: deploy
        uses: actions/deploy-pages@v5
      # Pages can report success and keep the old site, if it has deployed this commit before.
      - name: Check that this build is the one being served
        env:
          SITE: ${{ steps.deploy.outputs.page_url }}
        run: |
          curl --fail --silent --location --retry 24 --retry-delay 30 --retry-all-errors "${SITE%/}/$STAMP" || {
            echo "::error::The old site is still up. Push a new commit to main; an empty one will do."
            exit 1
          }
