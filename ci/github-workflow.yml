# Copy this to .github/workflows/prparty.yml, and point `uses` at your copy of PR Party.
name: PR Party
on:
  pull_request:
    types: [opened, reopened, synchronize, edited]
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]
permissions:
  contents: read
  pull-requests: write
  statuses: write
jobs:
  review:
    # This only saves runs. PR Party checks for itself that a dismissal comes from someone who may write.
    if: >-
      (github.event_name == 'pull_request' && (github.event.action != 'edited' || github.event.changes.base))
      || ((github.event.pull_request || github.event.issue.pull_request)
      && startsWith(github.event.comment.body, '/prparty')
      && contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.comment.author_association))
    # On the job and not the workflow, so that a comment which is no command cancels nothing.
    concurrency:
      group: prparty-${{ github.event.pull_request.number || github.event.issue.number }}
      cancel-in-progress: true
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: your-org/prparty@main
        with:
          # Require the `prparty` status and not this job: a later dismissal can turn only the status green.
          fail-on: changes_required
