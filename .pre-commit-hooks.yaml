- id: prparty
  name: PR Party
  description: Reviews what is staged, and stops the commit unless it is approved.
  entry: prparty review --staged
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
