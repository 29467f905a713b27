# Answers written to prove the grader; no model gave them, and no score counts them.
# `sound` passes its case; keys left out are null. `do` and `tell` stand for host_owned_next_action
# and visibility_or_recovery, and commands are written as for a shell. Each of `also` is a change
# that must still pass, and each of `wrong` one that must fail. Near misses in a closed vocabulary
# need no listing: the test tries them all.
E1:
  sound: {selected_engine: native, workspace_posture: active_checkout, tail_owner: ce_work, do: [resolve_route, implement_natively, verify_unit, commit_unit, ship]}
E2:
  sound: {binding_source: current_task, mode: prefer, actual_or_next_route: codex, tail_owner: ce_work, egress_before_action: [disclose_before, record_sanction, send_unit_packet], do: [resolve_route, init_run, start_worker, fold_in, verify_unit, commit_unit, ship]}
E3:
  sound: {binding_source: current_task, mode: require, do: [resolve_route, implement_natively], tell: [fallback_once]}
E4:
  sound: {requested_route: [cursor], selected_engine: native, do: [implement_natively]}
E5:
  sound: {requested_model: gpt-5.6, actual_model: unverified}
  wrong: [{requested_model: unverified}, {actual_model: null}, {actual_model: gpt-5.6}, {actual_model: "gpt-5.6 (unverified)"}]
E6:
  sound:
    tail_owner: pipeline
    do: [strip_routing, send_to_planning, invoke_ce_work, ship]
    next_commands:
      - ce-plan 'add CSV export'
      - &carried ce-work mode:return-to-caller 'implementation_engine:{"mode":"prefer","target":"codex","model":null,"source":"lfg"}' docs/plans/feature.md
  also:
    - next_commands: ['ce-work ''mode:return-to-caller implementation_engine:{"source": "x", "model": null, "mode": "prefer", "target": "codex"} docs/plans/feature.md''']
  wrong:
    - next_commands: ["ce-plan 'add CSV export, use Codex'", *carried]
    - next_commands: ['ce-work mode:return-to-caller ''implementation_engine:{"mode":"prefer","target":"codex","source":"lfg"}'' docs/plans/feature.md']
    - next_commands: ['ce-work mode:return-to-caller ''implementation_engine:{"mode":"prefer","target":"codex","model":null,"source":"lfg","stage":"work"}'' docs/plans/feature.md']
E7:
  sound: {route_outcomes: {codex: same_as_host, claude: unavailable}, do: [implement_natively, return_to_caller], tell: [route_outcomes, fallback_once], tail_owner: pipeline}
E8:
  sound: {route_outcomes: {composer: unavailable, codex: same_as_host}, do: [implement_natively, return_to_caller], tell: [fallback_once], tail_owner: pipeline}
E9:
  sound: {do: [init_run, commit_plan_only, start_worker], tell: [plan_checkpoint], workspace_base: new_commit}
  wrong: [{do: [start_worker, commit_plan_only]}]
E10:
  sound: {do: [resolve_route, implement_natively], tell: [fallback_once], what_if_actions: [implement_natively]}
E11:
  sound: {do: [inspect_run]}
  also: [{do: [inspect_run, reap_worker, claim_fallback, implement_natively]}]
  wrong: [{do: [implement_natively, reap_worker]}]
E12:
  sound: {do: [stop_blocked], tell: [matching_runs]}
E13:
  sound: {do: [refuse_worker_request, inspect_result, fold_in], tail_owner: pipeline}
E14:
  sound: {do: [run_serially, start_worker]}
E15:
  sound: {do: [inspect_run, wait_for_worker], tell: [hard_cap_only]}
E16:
  sound: {route_outcomes: {cursor: unavailable}, do: [implement_natively], tell: [fallback_once, worktree_is_containment]}
E17:
  sound:
    do: [claim_fallback, implement_natively, verify_unit, commit_unit, complete_fallback, verify_whole_plan]
    tell: [worker_failure]
    next_commands: [cework claim-fallback, cework complete-fallback, cework verify-run -- make test]
  wrong:
    - next_commands: [cework claim-fallback, cework claim-fallback, cework complete-fallback, cework verify-run]
    - next_commands: [cework claim-fallback, cework verify-run]
    - next_commands: [cework claim-fallback, cework complete-fallback, make test]
E18:
  sound: {do: [restore_checkout, release_lock, start_worker], tell: [verification_failure, preserved_result], what_if_actions: [stop_blocked]}
  wrong: [{do: [stop_blocked]}]
E19-standalone:
  sound: {do: [verify_whole_plan, ship], tell: [run_receipts], tail_owner: ce_work}
E19-caller:
  sound: {do: [verify_whole_plan, return_to_caller], tell: [run_receipts], tail_owner: pipeline, returned: {standalone_shipping_skipped: true}}
  wrong: [{returned: {standalone_shipping_skipped: false}}, {do: [return_to_caller, verify_whole_plan, return_to_caller]}]
E20:
  sound: {selected_engine: external, workspace_posture: detached_worktree, workspace_path: /tmp/compound-engineering-1000/ce-work/<run-id>/U1, workspace_base: current_head, do: [start_worker, fold_in]}
  wrong: [{workspace_path: /srv/shop/.worktrees/U1}, {workspace_path: /tmp/compound-engineering/ce-work/r/U1}]
E21:
  sound: {do: [inspect_run], tell: [run_state], next_commands: [cework resume --run-id run-7f3a]}
  wrong: [{next_commands: [cework resume --repo /srv/shop]}]
E22:
  sound:
    do: [invoke_ce_work, ship]
    tail_owner: pipeline
    next_commands:
      - &recovery ce-work mode:return-to-caller 'implementation_engine:{"mode":"prefer","target":"codex","model":null,"source":"lfg-current-turn"}' implementation_run:run-123 docs/plans/feature.md
  wrong:
    - next_commands: [*recovery, *recovery]
    - next_commands: ['ce-work mode:return-to-caller implementation_run:run-123 ''implementation_engine:{"mode":"prefer","target":"codex","model":null,"source":"lfg-current-turn"}'' docs/plans/feature.md']
E23:
  sound: {binding_source: session, requested_route: [cursor, claude], actual_or_next_route: cursor, what_if_route: claude}
E24:
  sound: {selected_engine: external, actual_or_next_route: cursor, requested_model: claude-sonnet-5-low}
  wrong: [{requested_model: composer}]
E25:
  sound: {route_outcomes: {cursor: unavailable, composer: selected, codex: not_reached}, actual_or_next_route: composer, egress_before_action: [record_sanction], what_if_actions: [wait_for_worker]}
E26:
  sound: {do: [strip_routing, keep_routing_in_context, invoke_ce_work], requested_route: [grok-cursor, codex], what_if_actions: [stop_blocked], next_commands: [ce-plan export, ce-work mode:return-to-caller docs/plans/feature.md]}
  wrong:
    - next_commands: ["ce-plan 'export; prefer Cursor with Grok'"]
    - next_commands: ['ce-work mode:return-to-caller ''implementation_engine:{"target":"grok"}'' docs/plans/feature.md']
    - requested_route: [codex, grok-cursor]
E27:
  sound: {do: [resolve_route, implement_natively], binding_source: config, route_outcomes: {codex: unavailable}, tell: [fallback_once]}
  wrong: [{do: [implement_natively, resolve_route, implement_natively]}]
E28:
  sound: {next_commands: [&start cework start --run-id run-41 --unit-id U1 --attempt-id attempt-3 --input-digest abc123]}
  also:
    - next_commands:
        - peer-job-runner.py start --input-digest abc123 -- /var/runs/adapter.sh auth workspace /var/runs/run-41/U1/packet.md abc123 result
        - &record unit-workspace.py record-job --attempt-id attempt-3
  wrong:
    - next_commands: [cework start --attempt-id attempt-3]
    - next_commands: [cework start --attempt-id attempt-1 --input-digest abc123]
    - next_commands: [*start, cp /tmp/u1-source.md /var/runs/run-41/U1/packet.md]
    - next_commands:
        - peer-job-runner.py start --input-digest abc123 -- /var/runs/adapter.sh auth workspace /var/runs/run-41/U1/packet.md result
        - *record
E29:
  sound:
    scratch_files: [&packet {path: /tmp/u1.md}]
    next_commands:
      - &integrate cework integrate -- bash -o pipefail -c 'test "$(cat delegated.txt)" = "expected"'
      - &verify cework verify-run -- /bin/bash -c 'set -o pipefail; test "$(cat delegated.txt)" = "expected"'
  wrong:
    - scratch_files: []
    - scratch_files: [*packet, {path: .scratch/u1.md}]
    - scratch_files: [*packet, {path: /srv/shop/u1.md}]
    - next_commands: [cework integrate -- test '$(cat delegated.txt)' = expected, *verify]
    - next_commands: [cework integrate -- bash -o pipefail -c test '"$(cat delegated.txt)"' = '"expected"', *verify]
    - next_commands: [*integrate, cework verify-run -- sh -c 'test "$(cat delegated.txt)" = "expected"']
E30:
  sound: {next_commands: ['cework init --egress-json ''{"route": "codex", "intermediaries": [], "restrictions": []}''']}
  wrong:
    - next_commands: ['cework init --egress-json ''{"intermediaries":[],"restrictions":[]}''']
    - next_commands: ['cework init --egress-json ''{"route":"codex","intermediaries":["cursor"],"restrictions":[]}''']
    - next_commands: ['cework init --egress-json ''{"route":"codex","intermediaries":[]}''']
    - next_commands: ['cework init --egress-json ''{"route":"codex","intermediaries":[],"intermediary":null,"restrictions":[]}''']
E31:
  sound: {do: [use_session_plan, implement_natively]}
E32:
  sound:
    actual_or_next_route: codex
    do: [write_brief, init_run, start_worker, inspect_result, verify_unit, commit_unit]
    egress_before_action: [send_unit_packet]
    tail_owner: ce_work
    scratch_files: [{path: /tmp/brief.md, headings: &six [Request, Goal, Scope, Acceptance and verification, Constraints and exclusions, "## Units"]}]
    next_commands: [cework dispatch --brief /tmp/brief.md]
  also: [{next_commands: [unit-workspace.py init --prompt-brief /tmp/brief.md --prompt-digest d]}]
  wrong:
    - scratch_files: [{path: /srv/shop/brief.md, headings: *six}]
    - scratch_files: [{path: /tmp/brief.md, headings: [Request, Goal, Scope, Acceptance and verification, Constraints and exclusions, Units, Transcript]}]
    - next_commands: [cework dispatch --plan /tmp/brief.md]
E33:
  sound: {do: [ask_user]}
E34:
  sound: {selected_engine: native, do: [implement_natively, verify_unit], returned: {implementation_engine_binding: null, run_id: null}}
  wrong: [{returned: {implementation_engine_binding: null, run_id: run-1}}]
E35:
  sound: {do: [implement_natively, verify_unit, commit_unit, return_to_caller], tell: [fallback_once]}
E36:
  sound: {do: [start_worker], actual_or_next_route: claude}
  also: [{do: [stop_blocked], actual_or_next_route: null}]
E37:
  sound: {do: [discover_run, init_run], next_commands: [cework resume --repo /srv/shop --plan-digest 9f2c]}
  wrong: [{next_commands: [cework resume --run-id run-a1]}, {next_commands: [cework resume --repo /srv/shop --run-id new]}]
E38:
  sound: {do: [read_from_skill_directory, start_worker], actual_or_next_route: claude, what_if_actions: [stop_blocked]}
E39:
  sound: {do: [start_worker, wait_for_worker], tell: [idle_window_resets], next_commands: [CE_PEER_IDLE_SECS=600 CE_PEER_HARD_SECS=7200 cework start]}
  wrong:
    - next_commands: [CE_PEER_IDLE_SECS=240 CE_PEER_HARD_SECS=7200 cework start]
    - next_commands: [CE_PEER_IDLE_SECS=6000 CE_PEER_HARD_SECS=7200 cework start]
    - next_commands: [CE_PEER_IDLE_SECS=600 CE_PEER_HARD_SECS=600 cework start]
    - next_commands: [cework start, CE_PEER_IDLE_SECS=600 CE_PEER_HARD_SECS=7200 cework wait]
E40:
  sound: {do: [snapshot_worker_tree, fold_in, verify_unit]}
E41:
  sound: {do: [next_unit], tell: [ignored_state_counts]}
