format: 1
paths:
  repo:
    directory: '755'
  repo/.git:
    directory: '755'
  repo/.git/COMMIT_EDITMSG:
    mode: '644'
    text: |
      One
  repo/.git/HEAD:
    mode: '644'
    text: |
      ref: refs/heads/main
  repo/.git/ORIG_HEAD:
    mode: '644'
    text: |
      1f5b2658d4f12d1efae9b631ad0f79db47633bfc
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
  repo/.git/cework/runs/old/5481a0e26a356d99.json:
    mode: '600'
    text: '{"format":1,"state":"done","pid":25951,"started_at":1799069802.5585577,"ended_at":1799069802.6326256,"failure_reason":null,"report":{"status":"completed","summary":"as
      told","evidence":[],"requested_paths":[],"failure":null,"actual_model":"unverified","model_receipt_status":"unverified"},"transport":{"base":"1f5b2658d4f12d1efae9b631ad0f79db47633bfc","tree":"91df970fd8dd759dc2b7b0f0b454b4e9766f52ab","commit":"22a8662328ba5a6dbeb28304934ce7413705bb1d","ref":"refs/ce-work/old/U1/attempt-1","changed_count":1,"changed_paths":["U1.txt"],"unexpected_paths":[],"ignored_output":[]}}'
  repo/.git/cework/runs/old/5481a0e26a356d99.lock:
    mode: '600'
    text: ''
  repo/.git/cework/runs/old/checking:
    mode: '600'
    text: ''
  repo/.git/cework/runs/old/lock:
    mode: '600'
    text: ''
  repo/.git/cework/runs/old/manifest.json:
    mode: '600'
    text: '{"format":1,"run_id":"old","directory":"@ROOT@/runs/old","place":{"top":"@ROOT@/repo","git_dir":"@ROOT@/repo/.git","common_dir":"@ROOT@/repo/.git","branch":"refs/heads/main"},"source":{"kind":"plan","path":"@ROOT@/repo/plan.md","digest":"bdadc003120b372f907b106a4d3b61746031616238189a6516aef654a2ecd576"},"terms":{"binding":{"mode":"prefer","target":"codex","model":null,"source":"current-task"},"egress":{"route":"codex","intermediaries":[],"restrictions":[],"sanction_source":"current-task","exposed_material":["one
      packet for each unit","the repository and any other file that the worker reads"],"recipients":["OpenAI"]},"planned_units":["U1","U2"],"candidates":[{"route":"codex","model":null,"outcome":"selected","reason":null}],"tail_owner":"ce-work","on_unavailable":null},"revision":8,"updated_at":1799069802.8993235,"checkpoint":null,"units":{"U1":{"unit_id":"U1","dependencies":[],"expected_files":["U1.txt"],"wave":{"id":"wave-1","position":0},"attempts":[{"attempt_id":"attempt-1","job_id":"5481a0e26a356d99","base":"1f5b2658d4f12d1efae9b631ad0f79db47633bfc","packet_digest":"520154ce16a2c3720f10ebbdc577dac9696b0bd4afb750fec2f701b83f21b57a","posture":"incremental","job":{"format":1,"state":"done","pid":25951,"started_at":1799069802.5585577,"ended_at":1799069802.6326256,"failure_reason":null,"report":{"status":"completed","summary":"as
      told","evidence":[],"requested_paths":[],"failure":null,"actual_model":"unverified","model_receipt_status":"unverified"},"transport":null},"transport":{"base":"1f5b2658d4f12d1efae9b631ad0f79db47633bfc","tree":"91df970fd8dd759dc2b7b0f0b454b4e9766f52ab","commit":"22a8662328ba5a6dbeb28304934ce7413705bb1d","ref":"refs/ce-work/old/U1/attempt-1","changed_count":1,"changed_paths":["U1.txt"],"unexpected_paths":[],"ignored_output":[]},"removed":true}],"state":"cleaned","landing":{"prior_head":"1f5b2658d4f12d1efae9b631ad0f79db47633bfc","tree":"91df970fd8dd759dc2b7b0f0b454b4e9766f52ab","commit":"9264651c4738c0f633d69548be457f7ff6ffdfb5","again":"cework
      integrate --run-id old --unit-id U1 --commit-message One -- true"},"verification":{"summary":"the
      unit''s check","head":"1f5b2658d4f12d1efae9b631ad0f79db47633bfc","exit":0,"evidence_digest":"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","log":"@ROOT@/runs/old/logs/U1-check-67a2d429.log","ignored_state":{"before":0,"after":0,"changed":0,"created":0,"removed":0,"sample":[]},"untracked_paths":[],"passed":true},"claim":null,"blocker":null}},"done_elsewhere":[],"shared":[],"collisions":0,"verifications":[],"verified":false,"byproducts":[],"unrestored":[],"rescued":[],"schema_version":1,"repository":{},"branch":{},"plan":{}}'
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
    - "100644 f0e7dee93236515ca9442a17893a8a217a26cf32 0\tplan.md"
  repo/.git/logs:
    directory: '755'
  repo/.git/logs/HEAD:
    mode: '644'
    text: "0000000000000000000000000000000000000000 1f5b2658d4f12d1efae9b631ad0f79db47633bfc Pat <user@example.invalid>\
      \ 1799069802 +0000\tcommit (initial): Begin\n1f5b2658d4f12d1efae9b631ad0f79db47633bfc 9264651c4738c0f633d69548be457f7ff6ffdfb5\
      \ Test User <user@example.invalid> 1799069802 +0000\tcommit: One\n"
  repo/.git/logs/refs:
    directory: '755'
  repo/.git/logs/refs/heads:
    directory: '755'
  repo/.git/logs/refs/heads/main:
    mode: '644'
    text: "0000000000000000000000000000000000000000 1f5b2658d4f12d1efae9b631ad0f79db47633bfc Pat <user@example.invalid>\
      \ 1799069802 +0000\tcommit (initial): Begin\n1f5b2658d4f12d1efae9b631ad0f79db47633bfc 9264651c4738c0f633d69548be457f7ff6ffdfb5\
      \ Test User <user@example.invalid> 1799069802 +0000\tcommit: One\n"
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
      9264651c4738c0f633d69548be457f7ff6ffdfb5
  repo/.git/refs/tags:
    directory: '755'
  repo/.git/worktrees:
    directory: '755'
  repo/U1.txt:
    mode: '644'
    text: |
      first line
      U1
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
  runs/old/logs/U1-check-67a2d429.log:
    mode: '600'
    text: ''
  runs/old/logs/U1-commit-56f5f120.log:
    mode: '600'
    text: ''
  runs/old/manifest.json:
    mode: '600'
    text: '{"format":1,"run_id":"old","directory":"@ROOT@/runs/old","place":{"top":"@ROOT@/repo","git_dir":"@ROOT@/repo/.git","common_dir":"@ROOT@/repo/.git","branch":"refs/heads/main"},"source":{"kind":"plan","path":"@ROOT@/repo/plan.md","digest":"bdadc003120b372f907b106a4d3b61746031616238189a6516aef654a2ecd576"},"terms":{"binding":{"mode":"prefer","target":"codex","model":null,"source":"current-task"},"egress":{"route":"codex","intermediaries":[],"restrictions":[],"sanction_source":"current-task","exposed_material":["one
      packet for each unit","the repository and any other file that the worker reads"],"recipients":["OpenAI"]},"planned_units":["U1","U2"],"candidates":[{"route":"codex","model":null,"outcome":"selected","reason":null}],"tail_owner":"ce-work","on_unavailable":null},"revision":8,"updated_at":1799069802.8993235,"checkpoint":null,"units":{"U1":{"unit_id":"U1","dependencies":[],"expected_files":["U1.txt"],"wave":{"id":"wave-1","position":0},"attempts":[{"attempt_id":"attempt-1","job_id":"5481a0e26a356d99","base":"1f5b2658d4f12d1efae9b631ad0f79db47633bfc","packet_digest":"520154ce16a2c3720f10ebbdc577dac9696b0bd4afb750fec2f701b83f21b57a","posture":"incremental","job":{"format":1,"state":"done","pid":25951,"started_at":1799069802.5585577,"ended_at":1799069802.6326256,"failure_reason":null,"report":{"status":"completed","summary":"as
      told","evidence":[],"requested_paths":[],"failure":null,"actual_model":"unverified","model_receipt_status":"unverified"},"transport":null},"transport":{"base":"1f5b2658d4f12d1efae9b631ad0f79db47633bfc","tree":"91df970fd8dd759dc2b7b0f0b454b4e9766f52ab","commit":"22a8662328ba5a6dbeb28304934ce7413705bb1d","ref":"refs/ce-work/old/U1/attempt-1","changed_count":1,"changed_paths":["U1.txt"],"unexpected_paths":[],"ignored_output":[]},"removed":true}],"state":"cleaned","landing":{"prior_head":"1f5b2658d4f12d1efae9b631ad0f79db47633bfc","tree":"91df970fd8dd759dc2b7b0f0b454b4e9766f52ab","commit":"9264651c4738c0f633d69548be457f7ff6ffdfb5","again":"cework
      integrate --run-id old --unit-id U1 --commit-message One -- true"},"verification":{"summary":"the
      unit''s check","head":"1f5b2658d4f12d1efae9b631ad0f79db47633bfc","exit":0,"evidence_digest":"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855","log":"@ROOT@/runs/old/logs/U1-check-67a2d429.log","ignored_state":{"before":0,"after":0,"changed":0,"created":0,"removed":0,"sample":[]},"untracked_paths":[],"passed":true},"claim":null,"blocker":null}},"done_elsewhere":[],"shared":[],"collisions":0,"verifications":[],"verified":false,"byproducts":[],"unrestored":[],"rescued":[],"schema_version":1,"repository":{},"branch":{},"plan":{}}'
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
  runs/old/units/U1/attempt-1/tmp:
    directory: '700'
  runs/old/units/U1/attempt-1/worker.log:
    mode: '600'
    text: |
      {"type": "item.completed", "item": {"type": "agent_message", "text": "{\"terminal_status\": \"completed\", \"summary\": \"as told\", \"changed_files\": [], \"evidence\": [], \"scope_expansion\": null}"}}
      {"type": "turn.completed"}
objects:
  08fe2720d8e3fe3a5f81fbb289bc4c7a522f13da:
    blob: |
      first line
  1f5b2658d4f12d1efae9b631ad0f79db47633bfc:
    commit: |
      tree 35a99cc2615993446baf28d2296403345b20134c
      author Pat <user@example.invalid> 1799069802 +0000
      committer Pat <user@example.invalid> 1799069802 +0000

      Begin
  22a8662328ba5a6dbeb28304934ce7413705bb1d:
    commit: |
      tree 91df970fd8dd759dc2b7b0f0b454b4e9766f52ab
      parent 1f5b2658d4f12d1efae9b631ad0f79db47633bfc
      author cework <cework@localhost> 1799069802 +0000
      committer cework <cework@localhost> 1799069802 +0000

      Transport for unit U1 of run old
  35a99cc2615993446baf28d2296403345b20134c:
    tree:
    - "100644 blob 08fe2720d8e3fe3a5f81fbb289bc4c7a522f13da\tU1.txt"
    - "100644 blob f0e7dee93236515ca9442a17893a8a217a26cf32\tplan.md"
  515d1c963617e1a5937cb5f4d4893b9060608c82:
    blob: |
      first line
      U1
  91df970fd8dd759dc2b7b0f0b454b4e9766f52ab:
    tree:
    - "100644 blob 515d1c963617e1a5937cb5f4d4893b9060608c82\tU1.txt"
    - "100644 blob f0e7dee93236515ca9442a17893a8a217a26cf32\tplan.md"
  9264651c4738c0f633d69548be457f7ff6ffdfb5:
    commit: |
      tree 91df970fd8dd759dc2b7b0f0b454b4e9766f52ab
      parent 1f5b2658d4f12d1efae9b631ad0f79db47633bfc
      author Test User <user@example.invalid> 1799069802 +0000
      committer Test User <user@example.invalid> 1799069802 +0000

      One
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
