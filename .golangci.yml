version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, revive, unconvert]
  settings:
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
  exclusions:
    presets: [std-error-handling]
    rules:
      # What package store deprecates for other programs is still what our own packages stand on.
      - linters: [staticcheck]
        text: "SA1019: .* serves sbstore's own"
formatters:
  enable: [gofmt]
