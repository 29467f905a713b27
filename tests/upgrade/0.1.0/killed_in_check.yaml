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
  repo/.git/ORIG_HEAD:
    mode: '644'
    text: |
      f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b
  repo/.git/SQUASH_MSG:
    mode: '644'
    text: |
      Squashed commit of the following:

      commit 55d379166073ab597a47f54e933ffa5aaa578155
      Author: cework <cework@localhost>
      Date:   Mon Jan 4 13:36:43 2027 +0000

          Transport for unit U1 of run old
  repo/.git/cework:
    directory: '700'
  repo/.git/cework/cdb4ee2aea69cc6a.journal:
    directory: '700'
  repo/.git/cework/cdb4ee2aea69cc6a.journal/0:
    mode: '644'
    text: |
      first line
  repo/.git/cework/cdb4ee2aea69cc6a.journal/index:
    mode: '644'
    index:
    - "100644 08fe2720d8e3fe3a5f81fbb289bc4c7a522f13da 0\tU1.txt"
    - "100644 f0e7dee93236515ca9442a17893a8a217a26cf32 0\tplan.md"
  repo/.git/cework/cdb4ee2aea69cc6a.journal/record.json:
    mode: '600'
    text: '{"run_id":"old","unit_id":"U1","token":"f68c44e7d42243f3","head":"f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b","tree":"91df970fd8dd759dc2b7b0f0b454b4e9766f52ab","changes":{"VTEudHh0":"100644
      515d1c963617e1a5937cb5f4d4893b9060608c82"},"modes":{"VTEudHh0":33188},"format":1}'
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
  repo/.git/cework/runs/old/1efdf3d2a93ca185.json:
    mode: '600'
    text: '{"format":1,"state":"done","pid":26113,"started_at":1799069803.6434278,"ended_at":1799069803.7081864,"failure_reason":null,"report":{"status":"completed","summary":"as
      told","evidence":[],"requested_paths":[],"failure":null,"actual_model":"unverified","model_receipt_status":"unverified"},"transport":{"base":"f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b","tree":"91df970fd8dd759dc2b7b0f0b454b4e9766f52ab","commit":"55d379166073ab597a47f54e933ffa5aaa578155","ref":"refs/ce-work/old/U1/attempt-1","changed_count":1,"changed_paths":["U1.txt"],"unexpected_paths":[],"ignored_output":[]}}'
  repo/.git/cework/runs/old/1efdf3d2a93ca185.lock:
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
      packet for each unit","the repository and any other file that the worker reads"],"recipients":["OpenAI"]},"planned_units":["U1","U2"],"candidates":[{"route":"codex","model":null,"outcome":"selected","reason":null}],"tail_owner":"ce-work","on_unavailable":null},"revision":5,"updated_at":1799069803.7483473,"checkpoint":null,"units":{"U1":{"unit_id":"U1","dependencies":[],"expected_files":["U1.txt"],"wave":{"id":"wave-1","position":0},"attempts":[{"attempt_id":"attempt-1","job_id":"1efdf3d2a93ca185","base":"f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b","packet_digest":"f1aa3f92e4807232b9ebc0c4b2a4e3dc456fdde73e7cff2710327c17e44eb808","posture":"incremental","job":{"format":1,"state":"done","pid":26113,"started_at":1799069803.6434278,"ended_at":1799069803.7081864,"failure_reason":null,"report":{"status":"completed","summary":"as
      told","evidence":[],"requested_paths":[],"failure":null,"actual_model":"unverified","model_receipt_status":"unverified"},"transport":null},"transport":{"base":"f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b","tree":"91df970fd8dd759dc2b7b0f0b454b4e9766f52ab","commit":"55d379166073ab597a47f54e933ffa5aaa578155","ref":"refs/ce-work/old/U1/attempt-1","changed_count":1,"changed_paths":["U1.txt"],"unexpected_paths":[],"ignored_output":[]},"removed":false}],"state":"integrated","landing":{"prior_head":"f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b","tree":null,"commit":null,"again":"cework
      integrate --run-id old --unit-id U1 --commit-message ''Step U1\n\nUnit U1 of plan.md.'' -- bash
      -o pipefail -c gate"},"verification":null,"claim":null,"blocker":null}},"done_elsewhere":[],"shared":[],"collisions":0,"verifications":[],"verified":false,"byproducts":[],"unrestored":[],"rescued":[],"schema_version":1,"repository":{},"branch":{},"plan":{}}'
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
  repo/.git/refs/ce-work:
    directory: '755'
  repo/.git/refs/ce-work/old:
    directory: '755'
  repo/.git/refs/ce-work/old/U1:
    directory: '755'
  repo/.git/refs/ce-work/old/U1/attempt-1:
    mode: '644'
    text: |
      55d379166073ab597a47f54e933ffa5aaa578155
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
  repo/.git/worktrees/cework-1efdf3d2a93ca185:
    directory: '755'
  repo/.git/worktrees/cework-1efdf3d2a93ca185/HEAD:
    mode: '644'
    text: |
      f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b
  repo/.git/worktrees/cework-1efdf3d2a93ca185/ORIG_HEAD:
    mode: '644'
    text: |
      f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b
  repo/.git/worktrees/cework-1efdf3d2a93ca185/commondir:
    mode: '644'
    text: |
      ../..
  repo/.git/worktrees/cework-1efdf3d2a93ca185/gitdir:
    mode: '644'
    text: |
      @ROOT@/runs/old/units/U1/attempt-1/cework-1efdf3d2a93ca185/.git
  repo/.git/worktrees/cework-1efdf3d2a93ca185/index:
    mode: '644'
    index:
    - "100644 08fe2720d8e3fe3a5f81fbb289bc4c7a522f13da 0\tU1.txt"
    - "100644 f0e7dee93236515ca9442a17893a8a217a26cf32 0\tplan.md"
  repo/.git/worktrees/cework-1efdf3d2a93ca185/logs:
    directory: '755'
  repo/.git/worktrees/cework-1efdf3d2a93ca185/logs/HEAD:
    mode: '644'
    text: |
      0000000000000000000000000000000000000000 f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b Test User <user@example.invalid> 1799069803 +0000
  repo/.git/worktrees/cework-1efdf3d2a93ca185/pristine-index:
    mode: '644'
    index:
    - "100644 08fe2720d8e3fe3a5f81fbb289bc4c7a522f13da 0\tU1.txt"
    - "100644 f0e7dee93236515ca9442a17893a8a217a26cf32 0\tplan.md"
  repo/.git/worktrees/cework-1efdf3d2a93ca185/snapshot-index:
    mode: '644'
    index:
    - "100644 515d1c963617e1a5937cb5f4d4893b9060608c82 0\tU1.txt"
    - "100644 f0e7dee93236515ca9442a17893a8a217a26cf32 0\tplan.md"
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
  runs/old/logs/U1-check-ef436764.log:
    mode: '600'
    text: ''
  runs/old/manifest.json:
    mode: '600'
    text: '{"format":1,"run_id":"old","directory":"@ROOT@/runs/old","place":{"top":"@ROOT@/repo","git_dir":"@ROOT@/repo/.git","common_dir":"@ROOT@/repo/.git","branch":"refs/heads/main"},"source":{"kind":"plan","path":"@ROOT@/repo/plan.md","digest":"bdadc003120b372f907b106a4d3b61746031616238189a6516aef654a2ecd576"},"terms":{"binding":{"mode":"prefer","target":"codex","model":null,"source":"current-task"},"egress":{"route":"codex","intermediaries":[],"restrictions":[],"sanction_source":"current-task","exposed_material":["one
      packet for each unit","the repository and any other file that the worker reads"],"recipients":["OpenAI"]},"planned_units":["U1","U2"],"candidates":[{"route":"codex","model":null,"outcome":"selected","reason":null}],"tail_owner":"ce-work","on_unavailable":null},"revision":5,"updated_at":1799069803.7483473,"checkpoint":null,"units":{"U1":{"unit_id":"U1","dependencies":[],"expected_files":["U1.txt"],"wave":{"id":"wave-1","position":0},"attempts":[{"attempt_id":"attempt-1","job_id":"1efdf3d2a93ca185","base":"f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b","packet_digest":"f1aa3f92e4807232b9ebc0c4b2a4e3dc456fdde73e7cff2710327c17e44eb808","posture":"incremental","job":{"format":1,"state":"done","pid":26113,"started_at":1799069803.6434278,"ended_at":1799069803.7081864,"failure_reason":null,"report":{"status":"completed","summary":"as
      told","evidence":[],"requested_paths":[],"failure":null,"actual_model":"unverified","model_receipt_status":"unverified"},"transport":null},"transport":{"base":"f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b","tree":"91df970fd8dd759dc2b7b0f0b454b4e9766f52ab","commit":"55d379166073ab597a47f54e933ffa5aaa578155","ref":"refs/ce-work/old/U1/attempt-1","changed_count":1,"changed_paths":["U1.txt"],"unexpected_paths":[],"ignored_output":[]},"removed":false}],"state":"integrated","landing":{"prior_head":"f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b","tree":null,"commit":null,"again":"cework
      integrate --run-id old --unit-id U1 --commit-message ''Step U1\n\nUnit U1 of plan.md.'' -- bash
      -o pipefail -c gate"},"verification":null,"claim":null,"blocker":null}},"done_elsewhere":[],"shared":[],"collisions":0,"verifications":[],"verified":false,"byproducts":[],"unrestored":[],"rescued":[],"schema_version":1,"repository":{},"branch":{},"plan":{}}'
  runs/old/units:
    directory: '700'
  runs/old/units/U1:
    directory: '700'
  runs/old/units/U1/attempt-1:
    directory: '700'
  runs/old/units/U1/attempt-1/cework-1efdf3d2a93ca185:
    directory: '700'
  runs/old/units/U1/attempt-1/cework-1efdf3d2a93ca185/.git:
    mode: '644'
    text: |
      gitdir: @ROOT@/repo/.git/worktrees/cework-1efdf3d2a93ca185
  runs/old/units/U1/attempt-1/cework-1efdf3d2a93ca185/U1.txt:
    mode: '644'
    text: |
      first line
      U1
  runs/old/units/U1/attempt-1/cework-1efdf3d2a93ca185/plan.md:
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

      ## Note from the host

      The host commits your work only if this passes: gate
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

      The host commits your work only if this passes: gate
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
  35a99cc2615993446baf28d2296403345b20134c:
    tree:
    - "100644 blob 08fe2720d8e3fe3a5f81fbb289bc4c7a522f13da\tU1.txt"
    - "100644 blob f0e7dee93236515ca9442a17893a8a217a26cf32\tplan.md"
  515d1c963617e1a5937cb5f4d4893b9060608c82:
    blob: |
      first line
      U1
  55d379166073ab597a47f54e933ffa5aaa578155:
    commit: |
      tree 91df970fd8dd759dc2b7b0f0b454b4e9766f52ab
      parent f6ca1ef2078e847fbcd179e097dbcd8e8a6feb1b
      author cework <cework@localhost> 1799069803 +0000
      committer cework <cework@localhost> 1799069803 +0000

      Transport for unit U1 of run old
  91df970fd8dd759dc2b7b0f0b454b4e9766f52ab:
    tree:
    - "100644 blob 515d1c963617e1a5937cb5f4d4893b9060608c82\tU1.txt"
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
