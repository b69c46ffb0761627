# For GitHub Actions: copy this folder into .github/, and set the repository variable SWARMCLI_CD_PACKAGE to what pip
# installs swarmcli-cd from, such as git+https://git.example.com/team/swarmcli-cd.git@v0.1.0.
# The job fails if a sync would be refused. It holds no secret, so it is safe for pull requests from forks.
name: What would change

on: pull_request

permissions:
  contents: read

jobs:
  diff:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # the base, and any tag that an application is pinned to
          submodules: recursive
          persist-credentials: false

      - name: Install swarmcli-cd
        run: pipx install "${PACKAGE:?set the repository variable SWARMCLI_CD_PACKAGE}"
        env:
          PACKAGE: ${{ vars.SWARMCLI_CD_PACKAGE }}

      - name: Show what would change and restart
        run: swarmcli-cd diff --base "origin/$GITHUB_BASE_REF" --output markdown >> "$GITHUB_STEP_SUMMARY"
