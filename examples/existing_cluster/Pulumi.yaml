name: existing-cluster
runtime:
  name: python
  options:
    virtualenv: ../../.venv
