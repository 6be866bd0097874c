# Limits for new and changed code. They are apart from .golangci.yml so that its linters still judge all code.
version: "2"
run:
  timeout: 30m
linters:
  default: none
  enable:
    - gocyclo
    - lll
  settings:
    gocyclo:
      min-complexity: 15
    lll:
      line-length: 140
  exclusions:
    generated: lax
    rules:
      # A marker cannot be wrapped.
      - linters: [lll]
        source: '^\s*// \+kubebuilder:'
issues:
  # The last commit from before the limits. The clone needs its history.
  new-from-rev: e4590c2c52a4b511f17d4e287dd3f871457b12b5
  max-issues-per-linter: 0
  max-same-issues: 0
