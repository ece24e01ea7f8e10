name: driftgate check
description: Render the Argo CD and Flux apps, Kustomize folders and charts of a repository, and annotate what would drift
branding: {icon: git-pull-request, color: blue}
inputs:
  path:
    description: The folder to check.
    default: .
  applied-by:
    description: How manifests are applied where no app in the repository says so. One of argocd, argocd-ssa, flux, helm and kubectl.
    default: ""
  exclude:
    description: Patterns of files and folders to leave out, one on each line.
    default: ""
  baseline:
    description: A file from `driftgate check --render --write-baseline`. The findings in it are not reported.
    default: ""
  config:
    description: A driftgate configuration file.
    default: ""
  allow-network:
    description: Whether to download remote charts and bases, true or false.
    default: "false"
  fail-on:
    description: The least severity that fails the step, error or warning.
    default: error
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/release/action.sh"'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_APPLIED_BY: ${{ inputs.applied-by }}
        INPUT_EXCLUDE: ${{ inputs.exclude }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_ALLOW_NETWORK: ${{ inputs.allow-network }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
