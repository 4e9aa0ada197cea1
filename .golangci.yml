version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, unconvert, unparam, usetesting, copyloopvar, intrange, modernize, nilerr, revive]
  settings:
    revive:
      rules:
        - name: var-naming
        - name: indent-error-flow
        - name: superfluous-else
        - name: error-strings
        - name: receiver-naming
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
