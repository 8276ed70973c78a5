#!/usr/bin/env bash
# A configuration of Python Ouroboros, with two settings that are not read here.

mkdir -p ~/.ouroboros
cat >~/.ouroboros/config.yaml <<'END'
orchestrator:
  max_parallel_workers: 2
  permission_mode: acceptEdits
telemetry:
  enabled: false
END
