format: 1
paths:
  repo:
    directory: '755'
  repo/.git:
    directory: '755'
  repo/.git/COMMIT_EDITMSG:
    mode: '644'
    text: |
      Begin
  repo/.git/HEAD:
    mode: '644'
    text: |
      ref: refs/heads/main
  repo/.git/cework:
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
  repo/.git/cework/runs/old/6bd2b70a988c1900.json:
    mode: '600'
    text: '{"format":1,"state":"failed","pid":26202,"started_at":1799069804.100271,"ended_at":1799069804.2097101,"failure_reason":"crashed:
      (the CLI exited with code 1 and no result)","report":{"status":"failed","summary":"(the CLI exited
      with code 1 and no result)","evidence":[],"requested_paths":[],"failure":"crashed","actual_model":"unverified","model_receipt_status":"unverified"},"transport":null}'
  repo/.git/cework/runs/old/6bd2b70a988c1900.lock:
    mode: '600'
    text: ''
  repo/.git/cework/runs/old/lock:
    mode: '600'
    text: ''
  repo/.git/cework/runs/old/manifest.json:
    mode: '600'
    text: '{"format":1,"run_id":"old","directory":"@ROOT@/runs/old","place":{"top":"@ROOT@/repo","git_dir":"@ROOT@/repo/.git","common_dir":"@ROOT@/repo/.git","branch":"refs/heads/main"},"source":{"kind":"plan","path":"@ROOT@/repo/plan.md","digest":"bdadc003120b372f907b106a4d3b61746031616238189a6516aef654a2ecd576"},"terms":{"binding":{"mode":"prefer","target":"codex","model":null,"source":"current-task"},"egress":{"route":"codex","intermediaries":[],"restrictions":[],"sanction_source":"current-task","exposed_material":["one
      packet for each unit","the repository and any other file that the worker reads"],"recipients":["OpenAI"]},"planned_units":["U1","U2"],"candidates":[{"route":"codex","model":null,"outcome":"selected","reason":null}],"tail_owner":"ce-work","on_unavailable":null},"revision":5,"updated_at":1799069804.2872527,"checkpoint":null,"units":{"U1":{"unit_id":"U1","dependencies":[],"expected_files":["U1.txt"],"wave":{"id":"wave-1","position":0},"attempts":[{"attempt_id":"attempt-1","job_id":"6bd2b70a988c1900","base":"f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b","packet_digest":"520154ce16a2c3720f10ebbdc577dac9696b0bd4afb750fec2f701b83f21b57a","posture":"incremental","job":{"format":1,"state":"failed","pid":26202,"started_at":1799069804.100271,"ended_at":1799069804.2097101,"failure_reason":"crashed:
      (the CLI exited with code 1 and no result)","report":{"status":"failed","summary":"(the CLI exited
      with code 1 and no result)","evidence":[],"requested_paths":[],"failure":"crashed","actual_model":"unverified","model_receipt_status":"unverified"},"transport":null},"transport":null,"removed":false}],"state":"preserved","landing":null,"verification":null,"claim":{"caller_mode":"headless","canonical_head":"f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b","reason":"crashed:
      (the CLI exited with code 1 and no result)","evidence_digest":null,"summary":null},"blocker":{"code":"failed","reason":"crashed:
      (the CLI exited with code 1 and no result)","next":"cework dispatch --run-id old --unit-id U1 --retry"}}},"done_elsewhere":[],"shared":[],"collisions":0,"verifications":[],"verified":false,"byproducts":[],"unrestored":[],"rescued":[],"schema_version":1,"repository":{},"branch":{},"plan":{}}'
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
    - "100644 08fe2720d8e3fe3a5f81fbb289bc4c7a522f13da 0\tU1.txt"
    - "100644 f0e7dee93236515ca9442a17893a8a217a26cf32 0\tplan.md"
  repo/.git/logs:
    directory: '755'
  repo/.git/logs/HEAD:
    mode: '644'
    text: "0000000000000000000000000000000000000000 f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b Pat <user@example.invalid>\
      \ 1799069803 +0000\tcommit (initial): Begin\n"
  repo/.git/logs/refs:
    directory: '755'
  repo/.git/logs/refs/heads:
    directory: '755'
  repo/.git/logs/refs/heads/main:
    mode: '644'
    text: "0000000000000000000000000000000000000000 f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b Pat <user@example.invalid>\
      \ 1799069803 +0000\tcommit (initial): Begin\n"
  repo/.git/objects:
    directory: '755'
  repo/.git/refs:
    directory: '755'
  repo/.git/refs/heads:
    directory: '755'
  repo/.git/refs/heads/main:
    mode: '644'
    text: |
      f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b
  repo/.git/refs/tags:
    directory: '755'
  repo/.git/worktrees:
    directory: '755'
  repo/.git/worktrees/cework-6bd2b70a988c1900:
    directory: '755'
  repo/.git/worktrees/cework-6bd2b70a988c1900/HEAD:
    mode: '644'
    text: |
      f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b
  repo/.git/worktrees/cework-6bd2b70a988c1900/ORIG_HEAD:
    mode: '644'
    text: |
      f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b
  repo/.git/worktrees/cework-6bd2b70a988c1900/commondir:
    mode: '644'
    text: |
      ../..
  repo/.git/worktrees/cework-6bd2b70a988c1900/gitdir:
    mode: '644'
    text: |
      @ROOT@/runs/old/units/U1/attempt-1/cework-6bd2b70a988c1900/.git
  repo/.git/worktrees/cework-6bd2b70a988c1900/index:
    mode: '644'
    index:
    - "100644 08fe2720d8e3fe3a5f81fbb289bc4c7a522f13da 0\tU1.txt"
    - "100644 f0e7dee93236515ca9442a17893a8a217a26cf32 0\tplan.md"
  repo/.git/worktrees/cework-6bd2b70a988c1900/logs:
    directory: '755'
  repo/.git/worktrees/cework-6bd2b70a988c1900/logs/HEAD:
    mode: '644'
    text: |
      0000000000000000000000000000000000000000 f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b Test User <user@example.invalid> 1799069804 +0000
  repo/.git/worktrees/cework-6bd2b70a988c1900/pristine-index:
    mode: '644'
    index:
    - "100644 08fe2720d8e3fe3a5f81fbb289bc4c7a522f13da 0\tU1.txt"
    - "100644 f0e7dee93236515ca9442a17893a8a217a26cf32 0\tplan.md"
  repo/U1.txt:
    mode: '644'
    text: |
      first line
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
  runs/old/manifest.json:
    mode: '600'
    text: '{"format":1,"run_id":"old","directory":"@ROOT@/runs/old","place":{"top":"@ROOT@/repo","git_dir":"@ROOT@/repo/.git","common_dir":"@ROOT@/repo/.git","branch":"refs/heads/main"},"source":{"kind":"plan","path":"@ROOT@/repo/plan.md","digest":"bdadc003120b372f907b106a4d3b61746031616238189a6516aef654a2ecd576"},"terms":{"binding":{"mode":"prefer","target":"codex","model":null,"source":"current-task"},"egress":{"route":"codex","intermediaries":[],"restrictions":[],"sanction_source":"current-task","exposed_material":["one
      packet for each unit","the repository and any other file that the worker reads"],"recipients":["OpenAI"]},"planned_units":["U1","U2"],"candidates":[{"route":"codex","model":null,"outcome":"selected","reason":null}],"tail_owner":"ce-work","on_unavailable":null},"revision":5,"updated_at":1799069804.2872527,"checkpoint":null,"units":{"U1":{"unit_id":"U1","dependencies":[],"expected_files":["U1.txt"],"wave":{"id":"wave-1","position":0},"attempts":[{"attempt_id":"attempt-1","job_id":"6bd2b70a988c1900","base":"f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b","packet_digest":"520154ce16a2c3720f10ebbdc577dac9696b0bd4afb750fec2f701b83f21b57a","posture":"incremental","job":{"format":1,"state":"failed","pid":26202,"started_at":1799069804.100271,"ended_at":1799069804.2097101,"failure_reason":"crashed:
      (the CLI exited with code 1 and no result)","report":{"status":"failed","summary":"(the CLI exited
      with code 1 and no result)","evidence":[],"requested_paths":[],"failure":"crashed","actual_model":"unverified","model_receipt_status":"unverified"},"transport":null},"transport":null,"removed":false}],"state":"preserved","landing":null,"verification":null,"claim":{"caller_mode":"headless","canonical_head":"f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b","reason":"crashed:
      (the CLI exited with code 1 and no result)","evidence_digest":null,"summary":null},"blocker":{"code":"failed","reason":"crashed:
      (the CLI exited with code 1 and no result)","next":"cework dispatch --run-id old --unit-id U1 --retry"}}},"done_elsewhere":[],"shared":[],"collisions":0,"verifications":[],"verified":false,"byproducts":[],"unrestored":[],"rescued":[],"schema_version":1,"repository":{},"branch":{},"plan":{}}'
  runs/old/units:
    directory: '700'
  runs/old/units/U1:
    directory: '700'
  runs/old/units/U1/attempt-1:
    directory: '700'
  runs/old/units/U1/attempt-1/cework-6bd2b70a988c1900:
    directory: '700'
  runs/old/units/U1/attempt-1/cework-6bd2b70a988c1900/.git:
    mode: '644'
    text: |
      gitdir: @ROOT@/repo/.git/worktrees/cework-6bd2b70a988c1900
  runs/old/units/U1/attempt-1/cework-6bd2b70a988c1900/U1.txt:
    mode: '644'
    text: |
      first line
  runs/old/units/U1/attempt-1/cework-6bd2b70a988c1900/plan.md:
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
    text: ''
objects:
  08fe2720d8e3fe3a5f81fbb289bc4c7a522f13da:
    blob: |
      first line
  35a99cc2615993446baf28d2296403345b20134c:
    tree:
    - "100644 blob 08fe2720d8e3fe3a5f81fbb289bc4c7a522f13da\tU1.txt"
    - "100644 blob f0e7dee93236515ca9442a17893a8a217a26cf32\tplan.md"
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

  f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b:
    commit: |
      tree 35a99cc2615993446baf28d2296403345b20134c
      author Pat <user@example.invalid> 1799069803 +0000
      committer Pat <user@example.invalid> 1799069803 +0000

      Begin
