# Include this in .gitlab-ci.yml. Set PRPARTY_SOURCE to your copy of PR Party, as pip names it
# (git+https://…/prparty.git@COMMIT), and the masked variable PRPARTY_GITLAB_TOKEN to a token with the `api` scope.
prparty-review:
  stage: test
  image: python:3.12
  needs: []
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  interruptible: true
  resource_group: prparty-$CI_MERGE_REQUEST_IID
  variables:
    GIT_DEPTH: "0"
    PRPARTY_GITLAB_URL: $CI_SERVER_URL
  before_script:
    # -I keeps Python from importing anything out of the checked-out change.
    - python -I -m pip install --quiet "${PRPARTY_SOURCE:?set PRPARTY_SOURCE to your copy of PR Party}"
  script:
    # A fork's pipeline has no token. It still gets the verdict and the Code Quality report.
    - |
      if [ -n "${PRPARTY_GITLAB_TOKEN:-}" ]; then
        set -- --pr "$CI_MERGE_REQUEST_PROJECT_URL/-/merge_requests/$CI_MERGE_REQUEST_IID" --post
      else
        set -- --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --head "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}"
      fi
      rm -f prparty-quality.json  # the change could have made it a link
      prparty review "$@" --format gitlab > prparty-quality.json
  artifacts:
    when: always
    reports:
      codequality: prparty-quality.json
