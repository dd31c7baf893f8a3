name: PR Party
description: Reviews a pull request, comments on it and sets the `prparty` commit status. It runs none of the change's code.
inputs:
  token:
    description: Needs to read contents, and to write pull requests and statuses.
    default: ${{ github.token }}
  pull-request:
    description: The pull request's address.
    default: ${{ github.event.pull_request.html_url || github.event.issue.pull_request.html_url }}
  fail-on:
    description: The verdict or severity that fails this step. The commit status always follows the verdict.
    default: changes_required
  sarif-in:
    description: Other tools' SARIF files, one on each line.
    default: ""
  council:
    description: "`true` adds the council's scores."
    default: "false"
  plain:
    description: "`true` drops the role play."
    default: "false"
outputs:
  sarif:
    description: The path of the result as SARIF.
    value: ${{ steps.review.outputs.sarif }}
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install PR Party
      shell: bash
      # Away from the workspace, so that Python imports nothing from a checked-out change.
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv prparty
        prparty/bin/pip install --quiet -c "$GITHUB_ACTION_PATH/requirements.txt" "$GITHUB_ACTION_PATH"
    - id: review
      name: Review
      shell: bash
      env:
        PRPARTY_GITHUB_URL: ${{ github.server_url }}
        PRPARTY_GITHUB_TOKEN: ${{ inputs.token }}
        PULL_REQUEST: ${{ inputs.pull-request }}
        FAIL_ON: ${{ inputs.fail-on }}
        SARIF_IN: ${{ inputs.sarif-in }}
        COUNCIL: ${{ inputs.council }}
        PLAIN: ${{ inputs.plain }}
      run: |
        options=(--pr "$PULL_REQUEST" --post --fail-on "$FAIL_ON" --format sarif)
        if [ "$COUNCIL" = true ]; then options+=(--council); fi
        if [ "$PLAIN" = true ]; then options+=(--plain); fi
        while IFS= read -r log; do
          if [ -n "$log" ]; then options+=(--sarif-in "$log"); fi
        done <<< "$SARIF_IN"
        echo "sarif=$RUNNER_TEMP/prparty.sarif" >> "$GITHUB_OUTPUT"
        # Into a file, because the runner would obey a workflow command in quoted code.
        "$RUNNER_TEMP/prparty/bin/prparty" review "${options[@]}" > "$RUNNER_TEMP/prparty.sarif"
