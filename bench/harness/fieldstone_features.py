"""Measures Fieldstone's filters, facets, snippets and type-ahead."""

from dataclasses import replace

from harness.features import FEATURES, Feature, answered_share, with_attributes
from harness.fieldstone_program import ENGINE, Program, get_in_memory_target, hit_ids
from harness.trial import Trial

ATTRIBUTES = ("--attribute", "lot:number", "--attribute", "category:keyword")


def _flags(feature: Feature) -> list[str]:
    return [
        *(("--filter", f"lot < {feature.lots}") if feature.lots else ()),
        *(("--facet", "category") if feature.facets else ()),
        *(("--snippet", "body") if feature.snippets else ()),
        *(("--prefix",) if feature.prefix else ()),
    ]


def measure_features(program: Program, trial: Trial) -> None:
    trial = replace(trial, corpus=with_attributes(trial.corpus))
    with program.serve(trial.scratch / "features", *get_in_memory_target(trial)) as server:
        program.run("collection", "create", *server.target, "default", *ATTRIBUTES)
        program.index(trial, server.target)
        program.run("compact", *server.target)
        for feature in FEATURES:
            flags, workload = (*server.target, *_flags(feature)), feature.workload(trial)
            typed = replace(trial, warmup=feature.queries(trial.warmup))
            answers = program.answers(trial, feature.queries(trial.sample), *flags, "--plain")
            share = answered_share(feature, answers, hit_ids)
            trial.record(ENGINE, f"{feature.name}-hits", answered=share)
            trial.record_load(ENGINE, workload, program.bench(typed, workload, flags))
