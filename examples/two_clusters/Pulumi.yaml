name: two-clusters
runtime:
  name: python
  options:
    virtualenv: ../../.venv
