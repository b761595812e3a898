# Checks the HelmReleases under releases/ in a pull request, and comments with what a merge would change. It needs no
# cluster. Copy it to .github/workflows/, and set the repository variable WINDVANE_PACKAGE to a git URL of Windvane.
name: Review releases

on:
  pull_request:
    paths: [releases/**, charts/**]

permissions:
  contents: read
  pull-requests: write

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@11d5960a326750d5838078e36cf38b85af677262 # v4.4.0
        with:
          # The merge commit, and the base as its first parent.
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-node@49933ea5288caeca8642d1e84afbd3f7d6820020 # v4.4.0
        with:
          node-version: 24
      - uses: azure/setup-helm@1a275c3b69536ee54be43f2070a358922e12c8d4 # v4.3.1
        with:
          version: v4.2.4
      - name: Install
        env:
          PACKAGE: ${{ vars.WINDVANE_PACKAGE }}
        run: |
          npm install --prefix "$RUNNER_TEMP/windvane" "$PACKAGE"
          echo "$RUNNER_TEMP/windvane/node_modules/.bin" >> "$GITHUB_PATH"

      - name: Validate
        run: windvane validate -f releases -R --chart-root charts

      # Also after a failure, so that no earlier comment stays as if it were current.
      - name: Compare
        if: ${{ !cancelled() }}
        run: |
          base="$RUNNER_TEMP/base"
          git worktree add --quiet --detach "$base" HEAD^1
          mkdir -p releases "$base/releases"
          status=0
          # GitHub takes 65,536 characters in a comment.
          windvane diff -f releases -R --chart-root charts --base "$base/releases" --base-chart-root "$base/charts" \
            -o markdown --max-length 65000 > "$RUNNER_TEMP/comment.md" || status=$?
          # 1 only says that there are changes.
          test "$status" -le 1

      # A pull request from a fork gets no right to comment.
      - name: Comment
        if: ${{ !cancelled() && !github.event.pull_request.head.repo.fork }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: |
          test -s "$RUNNER_TEMP/comment.md" || echo "The comparison failed. Its log says why." > "$RUNNER_TEMP/comment.md"
          gh pr comment "$NUMBER" --edit-last --create-if-none --body-file "$RUNNER_TEMP/comment.md"
