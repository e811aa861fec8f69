- id: gatedsh
  name: gatedsh lint
  description: >-
    Stop shell scripts, Dockerfiles, CI files, Compose files, Makefiles and package.json scripts
    that hold a command which gatedsh denies. Needs gatedsh on PATH.
  entry: gatedsh lint --skip-unrelated
  args: [--fail-on, deny]
  language: system
  types: [text]
