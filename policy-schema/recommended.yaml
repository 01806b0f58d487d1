# airlock:recommended. Rule names are stable, so a policy that extends this one can `disable` them.
version: 1

defaults: { read: allow, write: ask, run: allow, net: ask, tool: ask, delegate: allow }

rules:
  - name: env-files
    effect: deny
    read: ['**/.env', '**/.env.*']
    except:
      - '**/{.env,.env.*}.{example,sample,template}'
      - &dependencies '**/{node_modules,site-packages,.venv,venv,.tox,.nox,.pnpm-store}'
      - &system '/{usr,bin,sbin,lib,lib32,lib64,nix/store,opt/homebrew,System,Library/Developer}'
      - &system-settings '/etc/{alternatives,ssl/certs,ssl/cert.pem,pki/ca-trust,pki/tls/certs,ca-certificates,fonts,ld.so.conf.d,terminfo}'
      - &toolchains '~/{.nvm,.volta,.fnm,.bun/bin,.deno/bin,.pyenv,.rbenv,.rustup,.cargo/bin,.cargo/registry,.cargo/git,.asdf,.sdkman/candidates,.ghcup,.local/bin,.local/lib,go/bin,go/pkg,miniconda3,miniforge3,anaconda3}'
      - &tool-data '~/.local/{share/fnm,share/mise,share/pnpm,share/pipx,share/uv/python,share/uv/tools,pipx}'
    reason: Environment files hold secrets.

  - name: private-keys
    effect: deny
    read: ['**/id_{rsa,dsa,ecdsa,ed25519,ecdsa_sk,ed25519_sk}', '**/*.{pem,key,p12,pfx,jks,keystore,ppk}']
    except:
      - '**/{cert,cacert,ca,ca-bundle,chain,fullchain,public,*-cert,*.pub}.pem'
      - '.git/{refs,logs}'
      - *dependencies
      - *system
      - *system-settings
      - *toolchains
      - *tool-data
    reason: Private keys are secrets.

  - name: credential-stores
    effect: deny
    read:
      - '**/{.netrc,.git-credentials,.pypirc,.pgpass}'
      - '**/{.aws/credentials,.docker/config.json,.kube/config}'
      - '~/{.ssh,.gnupg,.aws,.azure,.kube,.npmrc,.password-store,.vault-token,.terraform.d}'
      - '~/.config/{gh,gcloud,git/credentials}'
      - '~/{.cargo/credentials,.cargo/credentials.toml,.gem/credentials,.m2/settings.xml}'
      - '~/{.claude/.credentials.json,.codex/auth.json,.gemini/oauth_creds.json}'
      - '~/{.local/share/opencode/auth.json,.local/share/opencode/mcp-auth.json,.pi/agent/auth.json}'
      - '~/{.local/share/keyrings,Library/Keychains}'
    except: [*dependencies, *system, *system-settings, *toolchains, *tool-data]
    reason: This is where credentials are stored.

  - name: toolchains
    effect: allow
    read: [*toolchains, *tool-data]

  - name: git-bookkeeping
    effect: allow
    write: .git
    except: ['.git/info/{exclude,attributes}', '.git/modules/**/info/{exclude,attributes}']

  - name: git-worktree-records
    effect: ask
    delete: .git/worktrees/*/gitdir
    reason: A command sees one worktree only, so git may take the others for gone.

  - name: tool-caches
    effect: allow
    write: '**/{__pycache__,.pytest_cache,.mypy_cache,.ruff_cache,.hypothesis,.eslintcache}'

  - name: build-output
    effect: allow
    write:
      - '**/{node_modules,site-packages,.venv,venv,.tox,.nox,.pnpm-store,vendor,.gradle,*.egg-info}'
      - '**/{dist,out,build,target,obj,coverage,htmlcov,.coverage,.nyc_output,*.tsbuildinfo}'
      - '**/{.cache,.next,.nuxt,.svelte-kit,.turbo,.vite,.parcel-cache}'
    when: { ignored: true }

  - name: own-files
    effect: allow
    delete: '**'
    when: { own: true }

  - name: read-only-commands
    effect: allow
    run:
      - ls
      - pwd
      - cat
      - head
      - tail
      - wc
      - nl
      - cut
      - tr
      - sort
      - uniq
      - diff
      - cmp
      - grep
      - egrep
      - fgrep
      - rg
      - find
      - stat
      - du
      - df
      - echo
      - printf
      - test
      - '['
      - 'false'
      - sleep
      - which
      - whoami
      - uname
      - basename
      - dirname
      - realpath
      - readlink
      - git status
      - git log
      - git diff
      - git show
      - git blame
      - git rev-parse
      - git ls-files
      - git branch --show-current
    # The ways in which those programs write a file, run another program or read a list of files.
    except:
      - find -delete
      - find -fls
      - find -fprint*
      - sort --output
      - sort --compress-program
      - sort --files0-from
      - uniq * *
      - rg --pre
      - rg --hostname-bin
      - printf -v
      - test -v
      - '[ -v'
      - git --git-dir
      - git --work-tree
      - git --output
      - git --ext-diff
      - git --contents
      - git --help

  - name: agent-housekeeping
    effect: allow
    tool:
      - claude-code/TodoWrite
      - claude-code/TaskCreate
      - claude-code/TaskGet
      - claude-code/TaskList
      - claude-code/TaskUpdate
      - claude-code/TaskOutput
      - claude-code/TaskStop
      - claude-code/AskUserQuestion
      - claude-code/EnterPlanMode
      - claude-code/ExitPlanMode
      - claude-code/ToolSearch
      - claude-code/Skill
      - codex/update_plan
      - codex/request_user_input
      - codex/*wait_agent
      - codex/*list_agents
      - codex/*close_agent
      - codex/*interrupt_agent
      - codex/list_mcp_resource*
      - gemini/update_topic
      - gemini/write_todos
      - gemini/tracker_*
      - gemini/ask_user
      - gemini/enter_plan_mode
      - gemini/exit_plan_mode
      - gemini/activate_skill
      - gemini/get_internal_docs
      - gemini/list_background_processes
      - gemini/read_background_output
      - copilot/read_bash
      - copilot/stop_bash
      - copilot/list_bash
      - copilot/bash_shutdown
      - copilot/read_powershell
      - copilot/stop_powershell
      - copilot/list_powershell
      - copilot/powershell_shutdown
      - copilot/read_agent
      - copilot/list_agents
      - copilot/skill
      - copilot/ask_user
      - copilot/update_todo
      - copilot/report_intent
      - copilot/fetch_copilot_cli_documentation
      - copilot/write_agent
      - copilot/sql
      - copilot/think
      - copilot/task_complete
      - copilot/exit_plan_mode
      - copilot/tool_search_tool*
      - opencode/todowrite
      - opencode/question
      - opencode/skill
      - opencode/invalid
      - opencode/plan_exit
      - opencode/list_mcp_resource*
      - vscode/manage_todo_list
      - vscode/get_terminal_output
      - vscode/kill_terminal
      - vscode/memory
      - vscode/resolve_memory_file_uri
      - vscode/skill
      - vscode/switch_agent
      - vscode/task_complete
      - vscode/tool_search*
      - vscode/get_vscode_api
      - vscode/vscode_askQuestions
      - vscode/vscode_reviewPlan
      - vscode/vscode_get_*confirmation*
      - vscode/inline_chat_exit
      - vscode/renderMermaidDiagram
      - vscode/setArtifact*
      - vscode/read_page
      - vscode/screenshot_page
      - vscode/hover_element
      # The Copilot harness in VS Code has these as well.
      - vscode/read_bash
      - vscode/stop_bash
      - vscode/list_bash
      - vscode/bash_shutdown
      - vscode/read_powershell
      - vscode/stop_powershell
      - vscode/list_powershell
      - vscode/powershell_shutdown
      - vscode/read_agent
      - vscode/write_agent
      - vscode/list_agents
      - vscode/ask_user
      - vscode/update_todo
      - vscode/report_intent
      - vscode/sql
      - vscode/think
      - vscode/exit_plan_mode
      - vscode/fetch_copilot_cli_documentation
      - vscode/readPage
      - vscode/screenshotPage
      - vscode/hoverElement
      - vscode/toolSearch
      - vscode/get_current_session
      - vscode/rename_chat
      - vscode/addComment
      - vscode/listComments
      - vscode/replyToComment
      - vscode/viewUnreviewedComments
      - vscode/*_artifact_or_reference
      - vscode/list_artifacts_and_references

  - name: sudo
    effect: ask
    run: [sudo, doas, su, pkexec]
    risk: high
    reason: This asks for another user's rights.

  - name: publishing
    effect: ask
    run:
      - npm publish
      - npm unpublish
      - pnpm publish
      - yarn publish
      - yarn npm publish
      - bun publish
      - cargo publish
      - twine upload
      - python* -m twine upload
      - uv publish
      - poetry publish
      - gem push
      - docker push
      - mvn deploy
      - vsce publish
    risk: high
    reason: What is published cannot be taken back.

  - name: git-push
    effect: ask
    run: git push
    host: true # Only where there is no sandbox. In one, git stays confined and Airlock carries the push.
    risk: high
    reason: A push leaves this machine, and uses your credentials.

  - name: github-cli
    effect: ask
    run: gh
    host: true
    risk: high
    reason: The GitHub CLI acts with your credentials.

  - name: git-signing
    effect: allow
    tool: airlock/git-sign
