format: 1
paths:
  repo:
    directory: '755'
  repo/.git:
    directory: '755'
  repo/.git/COMMIT_EDITMSG:
    mode: '644'
    text: |
      Step U2

      Unit U2 of plan.md.
  repo/.git/HEAD:
    mode: '644'
    text: |
      ref: refs/heads/main
  repo/.git/ORIG_HEAD:
    mode: '644'
    text: |
      85b7174942073ae3ced16c337d5f8d9f92e8dddf
  repo/.git/cework:
    directory: '700'
  repo/.git/cework/cdb4ee2aea69cc6a.journal:
    directory: '700'
  repo/.git/cework/cdb4ee2aea69cc6a.lock:
    mode: '600'
    text: ''
  repo/.git/cework/git:
    directory: '700'
  repo/.git/cework/init.lock:
    mode: '600'
    text: ''
  repo/.git/cework/runs:
    directory: '700'
  repo/.git/cework/runs/old:
    directory: '700'
  repo/.git/cework/runs/old/ccfbf96af19a5c11.json:
    mode: '600'
    text: '{"format":1,"state":"done","pid":26316,"started_at":1799069804.8374047,"ended_at":1799069804.8840609,"failure_reason":null,"report":{"status":"completed","summary":"as
      told","evidence":[],"requested_paths":[],"failure":null,"actual_model":"unverified","model_receipt_status":"unverified"},"transport":{"base":"85b7174942073ae3ced16c337d5f8d9f92e8dddf","tree":"85f0264f70829ccc3205a2cc1c59534191455744","commit":"9cec4a57e2003eeb3ab04516157deb38f5fc659f","ref":"refs/ce-work/old/U2/attempt-1","changed_count":1,"changed_paths":["U2.txt"],"unexpected_paths":[],"ignored_output":[]}}'
  repo/.git/cework/runs/old/ccfbf96af19a5c11.lock:
    mode: '600'
    text: ''
  repo/.git/cework/runs/old/checking:
    mode: '600'
    text: ''
  repo/.git/cework/runs/old/fd03f1b0cd8ea6e6.json:
    mode: '600'
    text: '{"format":1,"state":"done","pid":26265,"started_at":1799069804.5230958,"ended_at":1799069804.5953753,"failure_reason":null,"report":{"status":"completed","summary":"as
      told","evidence":[],"requested_paths":[],"failure":null,"actual_model":"unverified","model_receipt_status":"unverified"},"transport":{"base":"467520887c42d8b184c0560df6b8fc869cde9fc6","tree":"91df970fd8dd759dc2b7b0f0b454b4e9766f52ab","commit":"0e06480e97c64f8ff04dce8caba72e78a6838043","ref":"refs/ce-work/old/U1/attempt-1","changed_count":1,"changed_paths":["U1.txt"],"unexpected_paths":[],"ignored_output":[]}}'
  repo/.git/cework/runs/old/fd03f1b0cd8ea6e6.lock:
    mode: '600'
    text: ''
  repo/.git/cework/runs/old/lock:
    mode: '600'
    text: ''
  repo/.git/cework/runs/old/manifest.json:
    mode: '600'
    text: '{"format":1,"run_id":"old","directory":"@ROOT@/runs/old","place":{"top":"@ROOT@/repo","git_dir":"@ROOT@/repo/.git","common_dir":"@ROOT@/repo/.git","branch":"refs/heads/main"},"source":{"kind":"plan","path":"@ROOT@/repo/plan.md","digest":"bdadc003120b372f907b106a4d3b61746031616238189a6516aef654a2ecd576"},"terms":{"binding":{"mode":"prefer","target":"codex","model":null,"source":"current-task"},"egress":{"route":"codex","intermediaries":[],"restrictions":[],"sanction_source":"current-task","exposed_material":["one
      packet for each unit","the repository and any other file that the worker reads"],"recipients":["OpenAI"]},"planned_units":["U1","U2"],"candidates":[{"route":"codex","model":null,"outcome":"selected","reason":null}],"tail_owner":"ce-work","on_unavailable":null},"revision":16,"updated_at":1799069805.1368952,"checkpoint":null,"units":{"U1":{"unit_id":"U1","dependencies":[],"expected_files":["U1.txt"],"wave":{"id":"wave-1","position":0},"attempts":[{"attempt_id":"attempt-1","job_id":"fd03f1b0cd8ea6e6","base":"467520887c42d8b184c0560df6b8fc869cde9fc6","packet_digest":"6e6b1d736cfc66cf5efbaf2f75c830326afa0d1ac566a2c059446767baa570eb","posture":"incremental","job":{"format":1,"state":"done","pid":26265,"started_at":1799069804.5230958,"ended_at":1799069804.5953753,"failure_reason":null,"report":{"status":"completed","summary":"as
      told","evidence":[],"requested_paths":[],"failure":null,"actual_model":"unverified","model_receipt_status":"unverified"},"transport":null},"transport":{"base":"467520887c42d8b184c0560df6b8fc869cde9fc6","tree":"91df970fd8dd759dc2b7b0f0b454b4e9766f52ab","commit":"0e06480e97c64f8ff04dce8caba72e78a6838043","ref":"refs/ce-work/old/U1/attempt-1","changed_count":1,"changed_paths":["U1.txt"],"unexpected_paths":[],"ignored_output":[]},"removed":true}],"state":"cleaned","landing":{"prior_head":"467520887c42d8b184c0560df6b8fc869cde9fc6","tree":"91df970fd8dd759dc2b7b0f0b454b4e9766f52ab","commit":"85b7174942073ae3ced16c337d5f8d9f92e8dddf","again":"cework
      integrate --run-id old --unit-id U1 --commit-message ''Step U1\n\nUnit U1 of plan.md.'' -- bash
      -o pipefail -c true"},"verification":{"summary":"the unit''s check","head":"467520887c42d8b184c0560df6b8fc869cde9fc6","exit":0,"evidence_digest":"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","log":"@ROOT@/runs/old/logs/U1-check-3deb2d4a.log","ignored_state":{"before":0,"after":0,"changed":0,"created":0,"removed":0,"sample":[]},"untracked_paths":[],"passed":true},"claim":null,"blocker":null},"U2":{"unit_id":"U2","dependencies":["U1"],"expected_files":["U2.txt"],"wave":{"id":"wave-2","position":1},"attempts":[{"attempt_id":"attempt-1","job_id":"ccfbf96af19a5c11","base":"85b7174942073ae3ced16c337d5f8d9f92e8dddf","packet_digest":"d09e1d921c7f65288787e274b6443e62c8147a096b8486c1873e4bc2d55759c4","posture":"incremental","job":{"format":1,"state":"done","pid":26316,"started_at":1799069804.8374047,"ended_at":1799069804.8840609,"failure_reason":null,"report":{"status":"completed","summary":"as
      told","evidence":[],"requested_paths":[],"failure":null,"actual_model":"unverified","model_receipt_status":"unverified"},"transport":null},"transport":{"base":"85b7174942073ae3ced16c337d5f8d9f92e8dddf","tree":"85f0264f70829ccc3205a2cc1c59534191455744","commit":"9cec4a57e2003eeb3ab04516157deb38f5fc659f","ref":"refs/ce-work/old/U2/attempt-1","changed_count":1,"changed_paths":["U2.txt"],"unexpected_paths":[],"ignored_output":[]},"removed":true}],"state":"cleaned","landing":{"prior_head":"85b7174942073ae3ced16c337d5f8d9f92e8dddf","tree":"85f0264f70829ccc3205a2cc1c59534191455744","commit":"4960a5f608e259f2af29b9b993b68b027f3e7eb2","again":"cework
      integrate --run-id old --unit-id U2 --commit-message ''Step U2\n\nUnit U2 of plan.md.'' -- bash
      -o pipefail -c true"},"verification":{"summary":"the unit''s check","head":"85b7174942073ae3ced16c337d5f8d9f92e8dddf","exit":0,"evidence_digest":"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","log":"@ROOT@/runs/old/logs/U2-check-aff4168c.log","ignored_state":{"before":0,"after":0,"changed":0,"created":0,"removed":0,"sample":[]},"untracked_paths":[],"passed":true},"claim":null,"blocker":null}},"done_elsewhere":[],"shared":[],"collisions":0,"verifications":[{"summary":"the
      plan''s check","head":"4960a5f608e259f2af29b9b993b68b027f3e7eb2","exit":0,"evidence_digest":"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","log":"@ROOT@/runs/old/logs/run-check-cc07ca8f.log","ignored_state":{"before":0,"after":0,"changed":0,"created":0,"removed":0,"sample":[]},"untracked_paths":[],"passed":true}],"verified":true,"byproducts":[],"unrestored":[],"rescued":[],"schema_version":1,"repository":{},"branch":{},"plan":{}}'
  repo/.git/cework/worktrees.lock:
    mode: '600'
    text: ''
  repo/.git/config:
    mode: '644'
    text: "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n\tlogallrefupdates\
      \ = true\n"
  repo/.git/index:
    mode: '644'
    index:
    - "100644 515d1c963617e1a5937cb5f4d4893b9060608c82 0\tU1.txt"
    - "100644 cd9971a84eeebebe0f7e39e36ec4bf75b62823a8 0\tU2.txt"
    - "100644 f0e7dee93236515ca9442a17893a8a217a26cf32 0\tplan.md"
  repo/.git/logs:
    directory: '755'
  repo/.git/logs/HEAD:
    mode: '644'
    text: "0000000000000000000000000000000000000000 467520887c42d8b184c0560df6b8fc869cde9fc6 Pat <user@example.invalid>\
      \ 1799069804 +0000\tcommit (initial): Begin\n467520887c42d8b184c0560df6b8fc869cde9fc6 85b7174942073ae3ced16c337d5f8d9f92e8dddf\
      \ Test User <user@example.invalid> 1799069804 +0000\tcommit: Step U1\n85b7174942073ae3ced16c337d5f8d9f92e8dddf\
      \ 4960a5f608e259f2af29b9b993b68b027f3e7eb2 Test User <user@example.invalid> 1799069805 +0000\tcommit:\
      \ Step U2\n"
  repo/.git/logs/refs:
    directory: '755'
  repo/.git/logs/refs/heads:
    directory: '755'
  repo/.git/logs/refs/heads/main:
    mode: '644'
    text: "0000000000000000000000000000000000000000 467520887c42d8b184c0560df6b8fc869cde9fc6 Pat <user@example.invalid>\
      \ 1799069804 +0000\tcommit (initial): Begin\n467520887c42d8b184c0560df6b8fc869cde9fc6 85b7174942073ae3ced16c337d5f8d9f92e8dddf\
      \ Test User <user@example.invalid> 1799069804 +0000\tcommit: Step U1\n85b7174942073ae3ced16c337d5f8d9f92e8dddf\
      \ 4960a5f608e259f2af29b9b993b68b027f3e7eb2 Test User <user@example.invalid> 1799069805 +0000\tcommit:\
      \ Step U2\n"
  repo/.git/objects:
    directory: '755'
  repo/.git/refs:
    directory: '755'
  repo/.git/refs/ce-work:
    directory: '755'
  repo/.git/refs/heads:
    directory: '755'
  repo/.git/refs/heads/main:
    mode: '644'
    text: |
      4960a5f608e259f2af29b9b993b68b027f3e7eb2
  repo/.git/refs/tags:
    directory: '755'
  repo/.git/worktrees:
    directory: '755'
  repo/U1.txt:
    mode: '644'
    text: |
      first line
      U1
  repo/U2.txt:
    mode: '644'
    text: |
      U2
  repo/plan.md:
    mode: '644'
    text: |+
      ### U1. Step U1

      - **Goal:** Do it.
      - **Dependencies:** None
      - **Files:** `U1.txt`

      ### U2. Step U2

      - **Goal:** Do it.
      - **Dependencies:** U1
      - **Files:** `U2.txt`

  runs:
    directory: '700'
  runs/.locks:
    directory: '700'
  runs/old:
    directory: '700'
  runs/old/logs:
    directory: '700'
  runs/old/logs/U1-check-3deb2d4a.log:
    mode: '600'
    text: ''
  runs/old/logs/U1-commit-fbc1bc83.log:
    mode: '600'
    text: ''
  runs/old/logs/U2-check-aff4168c.log:
    mode: '600'
    text: ''
  runs/old/logs/U2-commit-1473ffa2.log:
    mode: '600'
    text: ''
  runs/old/logs/run-check-cc07ca8f.log:
    mode: '600'
    text: ''
  runs/old/manifest.json:
    mode: '600'
    text: '{"format":1,"run_id":"old","directory":"@ROOT@/runs/old","place":{"top":"@ROOT@/repo","git_dir":"@ROOT@/repo/.git","common_dir":"@ROOT@/repo/.git","branch":"refs/heads/main"},"source":{"kind":"plan","path":"@ROOT@/repo/plan.md","digest":"bdadc003120b372f907b106a4d3b61746031616238189a6516aef654a2ecd576"},"terms":{"binding":{"mode":"prefer","target":"codex","model":null,"source":"current-task"},"egress":{"route":"codex","intermediaries":[],"restrictions":[],"sanction_source":"current-task","exposed_material":["one
      packet for each unit","the repository and any other file that the worker reads"],"recipients":["OpenAI"]},"planned_units":["U1","U2"],"candidates":[{"route":"codex","model":null,"outcome":"selected","reason":null}],"tail_owner":"ce-work","on_unavailable":null},"revision":16,"updated_at":1799069805.1368952,"checkpoint":null,"units":{"U1":{"unit_id":"U1","dependencies":[],"expected_files":["U1.txt"],"wave":{"id":"wave-1","position":0},"attempts":[{"attempt_id":"attempt-1","job_id":"fd03f1b0cd8ea6e6","base":"467520887c42d8b184c0560df6b8fc869cde9fc6","packet_digest":"6e6b1d736cfc66cf5efbaf2f75c830326afa0d1ac566a2c059446767baa570eb","posture":"incremental","job":{"format":1,"state":"done","pid":26265,"started_at":1799069804.5230958,"ended_at":1799069804.5953753,"failure_reason":null,"report":{"status":"completed","summary":"as
      told","evidence":[],"requested_paths":[],"failure":null,"actual_model":"unverified","model_receipt_status":"unverified"},"transport":null},"transport":{"base":"467520887c42d8b184c0560df6b8fc869cde9fc6","tree":"91df970fd8dd759dc2b7b0f0b454b4e9766f52ab","commit":"0e06480e97c64f8ff04dce8caba72e78a6838043","ref":"refs/ce-work/old/U1/attempt-1","changed_count":1,"changed_paths":["U1.txt"],"unexpected_paths":[],"ignored_output":[]},"removed":true}],"state":"cleaned","landing":{"prior_head":"467520887c42d8b184c0560df6b8fc869cde9fc6","tree":"91df970fd8dd759dc2b7b0f0b454b4e9766f52ab","commit":"85b7174942073ae3ced16c337d5f8d9f92e8dddf","again":"cework
      integrate --run-id old --unit-id U1 --commit-message ''Step U1\n\nUnit U1 of plan.md.'' -- bash
      -o pipefail -c true"},"verification":{"summary":"the unit''s check","head":"467520887c42d8b184c0560df6b8fc869cde9fc6","exit":0,"evidence_digest":"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","log":"@ROOT@/runs/old/logs/U1-check-3deb2d4a.log","ignored_state":{"before":0,"after":0,"changed":0,"created":0,"removed":0,"sample":[]},"untracked_paths":[],"passed":true},"claim":null,"blocker":null},"U2":{"unit_id":"U2","dependencies":["U1"],"expected_files":["U2.txt"],"wave":{"id":"wave-2","position":1},"attempts":[{"attempt_id":"attempt-1","job_id":"ccfbf96af19a5c11","base":"85b7174942073ae3ced16c337d5f8d9f92e8dddf","packet_digest":"d09e1d921c7f65288787e274b6443e62c8147a096b8486c1873e4bc2d55759c4","posture":"incremental","job":{"format":1,"state":"done","pid":26316,"started_at":1799069804.8374047,"ended_at":1799069804.8840609,"failure_reason":null,"report":{"status":"completed","summary":"as
      told","evidence":[],"requested_paths":[],"failure":null,"actual_model":"unverified","model_receipt_status":"unverified"},"transport":null},"transport":{"base":"85b7174942073ae3ced16c337d5f8d9f92e8dddf","tree":"85f0264f70829ccc3205a2cc1c59534191455744","commit":"9cec4a57e2003eeb3ab04516157deb38f5fc659f","ref":"refs/ce-work/old/U2/attempt-1","changed_count":1,"changed_paths":["U2.txt"],"unexpected_paths":[],"ignored_output":[]},"removed":true}],"state":"cleaned","landing":{"prior_head":"85b7174942073ae3ced16c337d5f8d9f92e8dddf","tree":"85f0264f70829ccc3205a2cc1c59534191455744","commit":"4960a5f608e259f2af29b9b993b68b027f3e7eb2","again":"cework
      integrate --run-id old --unit-id U2 --commit-message ''Step U2\n\nUnit U2 of plan.md.'' -- bash
      -o pipefail -c true"},"verification":{"summary":"the unit''s check","head":"85b7174942073ae3ced16c337d5f8d9f92e8dddf","exit":0,"evidence_digest":"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","log":"@ROOT@/runs/old/logs/U2-check-aff4168c.log","ignored_state":{"before":0,"after":0,"changed":0,"created":0,"removed":0,"sample":[]},"untracked_paths":[],"passed":true},"claim":null,"blocker":null}},"done_elsewhere":[],"shared":[],"collisions":0,"verifications":[{"summary":"the
      plan''s check","head":"4960a5f608e259f2af29b9b993b68b027f3e7eb2","exit":0,"evidence_digest":"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","log":"@ROOT@/runs/old/logs/run-check-cc07ca8f.log","ignored_state":{"before":0,"after":0,"changed":0,"created":0,"removed":0,"sample":[]},"untracked_paths":[],"passed":true}],"verified":true,"byproducts":[],"unrestored":[],"rescued":[],"schema_version":1,"repository":{},"branch":{},"plan":{}}'
  runs/old/units:
    directory: '700'
  runs/old/units/U1:
    directory: '700'
  runs/old/units/U1/attempt-1:
    directory: '700'
  runs/old/units/U1/attempt-1/packet.md:
    mode: '600'
    text: |
      # Unit U1

      ### U1. Step U1

      - **Goal:** Do it.
      - **Dependencies:** None
      - **Files:** `U1.txt`

      ## Expected files

      - `U1.txt`

      ## Note from the host

      The host commits your work only if this passes: true
  runs/old/units/U1/attempt-1/stdin:
    mode: '600'
    text: |
      You are implementing one unit of a larger plan, unattended, in a Git worktree of your own.

      - Do the unit below and nothing else. It is your whole authority: no other unit, no other
        directory, no other agent or service, no push and no pull request.
      - Leave your work as plain files in the working tree. Do not stage or commit it and do not touch
        Git's own files: the host takes a snapshot, verifies it and makes the commit.
      - Run the unit's own checks if you have a shell. A denial by the sandbox (a socket, the network, a
        path) says nothing about the host: note it under `evidence` and carry on.
      - Nobody can answer a question. If you cannot go on, end with `blocked`. If the unit needs paths
        beyond its scope, leave them alone and end with `scope_expansion`.
      - Never read, print or write a credential.

      End with one JSON object that fits this schema. `scope_expansion` is null unless it is the status.

      {
        "type": "object",
        "additionalProperties": false,
        "required": ["terminal_status", "summary", "changed_files", "evidence", "scope_expansion"],
        "properties": {
          "terminal_status": {"type": "string", "enum": ["completed", "blocked", "scope_expansion"]},
          "summary": {"type": "string"},
          "changed_files": {"type": "array", "items": {"type": "string"}},
          "evidence": {"type": "array", "items": {"type": "string"}},
          "scope_expansion": {
            "type": ["object", "null"],
            "additionalProperties": false,
            "required": ["requested_paths", "reason"],
            "properties": {
              "requested_paths": {"type": "array", "items": {"type": "string"}},
              "reason": {"type": "string"}
            }
          }
        }
      }

      # Unit U1

      ### U1. Step U1

      - **Goal:** Do it.
      - **Dependencies:** None
      - **Files:** `U1.txt`

      ## Expected files

      - `U1.txt`

      ## Note from the host

      The host commits your work only if this passes: true
  runs/old/units/U1/attempt-1/tmp:
    directory: '700'
  runs/old/units/U1/attempt-1/worker.log:
    mode: '600'
    text: |
      {"type": "item.completed", "item": {"type": "agent_message", "text": "{\"terminal_status\": \"completed\", \"summary\": \"as told\", \"changed_files\": [], \"evidence\": [], \"scope_expansion\": null}"}}
      {"type": "turn.completed"}
  runs/old/units/U2:
    directory: '700'
  runs/old/units/U2/attempt-1:
    directory: '700'
  runs/old/units/U2/attempt-1/packet.md:
    mode: '600'
    text: |
      # Unit U2

      ### U2. Step U2

      - **Goal:** Do it.
      - **Dependencies:** U1
      - **Files:** `U2.txt`

      ## Expected files

      - `U2.txt`

      ## Note from the host

      The host commits your work only if this passes: true
  runs/old/units/U2/attempt-1/stdin:
    mode: '600'
    text: |
      You are implementing one unit of a larger plan, unattended, in a Git worktree of your own.

      - Do the unit below and nothing else. It is your whole authority: no other unit, no other
        directory, no other agent or service, no push and no pull request.
      - Leave your work as plain files in the working tree. Do not stage or commit it and do not touch
        Git's own files: the host takes a snapshot, verifies it and makes the commit.
      - Run the unit's own checks if you have a shell. A denial by the sandbox (a socket, the network, a
        path) says nothing about the host: note it under `evidence` and carry on.
      - Nobody can answer a question. If you cannot go on, end with `blocked`. If the unit needs paths
        beyond its scope, leave them alone and end with `scope_expansion`.
      - Never read, print or write a credential.

      End with one JSON object that fits this schema. `scope_expansion` is null unless it is the status.

      {
        "type": "object",
        "additionalProperties": false,
        "required": ["terminal_status", "summary", "changed_files", "evidence", "scope_expansion"],
        "properties": {
          "terminal_status": {"type": "string", "enum": ["completed", "blocked", "scope_expansion"]},
          "summary": {"type": "string"},
          "changed_files": {"type": "array", "items": {"type": "string"}},
          "evidence": {"type": "array", "items": {"type": "string"}},
          "scope_expansion": {
            "type": ["object", "null"],
            "additionalProperties": false,
            "required": ["requested_paths", "reason"],
            "properties": {
              "requested_paths": {"type": "array", "items": {"type": "string"}},
              "reason": {"type": "string"}
            }
          }
        }
      }

      # Unit U2

      ### U2. Step U2

      - **Goal:** Do it.
      - **Dependencies:** U1
      - **Files:** `U2.txt`

      ## Expected files

      - `U2.txt`

      ## Note from the host

      The host commits your work only if this passes: true
  runs/old/units/U2/attempt-1/tmp:
    directory: '700'
  runs/old/units/U2/attempt-1/worker.log:
    mode: '600'
    text: |
      {"type": "item.completed", "item": {"type": "agent_message", "text": "{\"terminal_status\": \"completed\", \"summary\": \"as told\", \"changed_files\": [], \"evidence\": [], \"scope_expansion\": null}"}}
      {"type": "turn.completed"}
objects:
  08fe2720d8e3fe3a5f81fbb289bc4c7a522f13da:
    blob: |
      first line
  0e06480e97c64f8ff04dce8caba72e78a6838043:
    commit: |
      tree 91df970fd8dd759dc2b7b0f0b454b4e9766f52ab
      parent 467520887c42d8b184c0560df6b8fc869cde9fc6
      author cework <cework@localhost> 1799069804 +0000
      committer cework <cework@localhost> 1799069804 +0000

      Transport for unit U1 of run old
  35a99cc2615993446baf28d2296403345b20134c:
    tree:
    - "100644 blob 08fe2720d8e3fe3a5f81fbb289bc4c7a522f13da\tU1.txt"
    - "100644 blob f0e7dee93236515ca9442a17893a8a217a26cf32\tplan.md"
  467520887c42d8b184c0560df6b8fc869cde9fc6:
    commit: |
      tree 35a99cc2615993446baf28d2296403345b20134c
      author Pat <user@example.invalid> 1799069804 +0000
      committer Pat <user@example.invalid> 1799069804 +0000

      Begin
  4960a5f608e259f2af29b9b993b68b027f3e7eb2:
    commit: |
      tree 85f0264f70829ccc3205a2cc1c59534191455744
      parent 85b7174942073ae3ced16c337d5f8d9f92e8dddf
      author Test User <user@example.invalid> 1799069805 +0000
      committer Test User <user@example.invalid> 1799069805 +0000

      Step U2

      Unit U2 of plan.md.
  515d1c963617e1a5937cb5f4d4893b9060608c82:
    blob: |
      first line
      U1
  85b7174942073ae3ced16c337d5f8d9f92e8dddf:
    commit: |
      tree 91df970fd8dd759dc2b7b0f0b454b4e9766f52ab
      parent 467520887c42d8b184c0560df6b8fc869cde9fc6
      author Test User <user@example.invalid> 1799069804 +0000
      committer Test User <user@example.invalid> 1799069804 +0000

      Step U1

      Unit U1 of plan.md.
  85f0264f70829ccc3205a2cc1c59534191455744:
    tree:
    - "100644 blob 515d1c963617e1a5937cb5f4d4893b9060608c82\tU1.txt"
    - "100644 blob cd9971a84eeebebe0f7e39e36ec4bf75b62823a8\tU2.txt"
    - "100644 blob f0e7dee93236515ca9442a17893a8a217a26cf32\tplan.md"
  91df970fd8dd759dc2b7b0f0b454b4e9766f52ab:
    tree:
    - "100644 blob 515d1c963617e1a5937cb5f4d4893b9060608c82\tU1.txt"
    - "100644 blob f0e7dee93236515ca9442a17893a8a217a26cf32\tplan.md"
  9cec4a57e2003eeb3ab04516157deb38f5fc659f:
    commit: |
      tree 85f0264f70829ccc3205a2cc1c59534191455744
      parent 85b7174942073ae3ced16c337d5f8d9f92e8dddf
      author cework <cework@localhost> 1799069804 +0000
      committer cework <cework@localhost> 1799069804 +0000

      Transport for unit U2 of run old
  cd9971a84eeebebe0f7e39e36ec4bf75b62823a8:
    blob: |
      U2
  f0e7dee93236515ca9442a17893a8a217a26cf32:
    blob: |+
      ### U1. Step U1

      - **Goal:** Do it.
      - **Dependencies:** None
      - **Files:** `U1.txt`

      ### U2. Step U2

      - **Goal:** Do it.
      - **Dependencies:** U1
      - **Files:** `U2.txt`

...
