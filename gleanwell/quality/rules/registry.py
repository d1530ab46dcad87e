"""Every rule that the gate applies. Causes come before their effects, which is the order of the report."""

from gleanwell.quality.rules import (
    accuracy,
    blanks,
    consistency,
    continuity,
    coverage,
    drift,
    filters,
    fitness,
    losses,
    paging,
    stops,
)
from gleanwell.quality.rules.plugged import plugged
from gleanwell.quality.rules.rule import QualityRule
from gleanwell.schemas.config import Config

RULES: tuple[QualityRule, ...] = (
    fitness.wall_page,
    fitness.stand_in_page,
    stops.stop_reason,
    stops.pages_failed,
    coverage.addresses_missing,
    coverage.no_rows,
    filters.filter_blind,
    filters.flag_vanished,
    coverage.nothing_kept,
    fitness.navigation_rows,
    fitness.requirement_unmet,
    accuracy.table_in_doubt,
    accuracy.label_missing,
    accuracy.label_moved,
    drift.values_changed,
    continuity.other_values,
    drift.columns_swapped,
    drift.date_order,
    accuracy.wrong_type,
    accuracy.meaning_changed,
    accuracy.unreadable_value,
    accuracy.garbled_text,
    accuracy.markup_in_text,
    accuracy.cut_short,
    accuracy.not_in_page,
    blanks.blank_values,
    blanks.link_missing,
    blanks.hollow_rows,
    continuity.stray_rows,
    coverage.empty_page,
    coverage.records_passed_over,
    coverage.records_outside,
    coverage.rows_merged,
    paging.pager_unfollowed,
    paging.pager_ended_early,
    paging.stated_total,
    paging.pages_shifted,
    paging.capped_results,
    losses.rows_vanished,
    losses.list_unsteady,
    coverage.adverts_left_out,
    accuracy.example_missing,
    fitness.constraint_broken,
    drift.form_drift,
    consistency.mixed_forms,
    consistency.same_columns,
    consistency.duplicate_rows,
)


def rules_for(config: Config) -> list[QualityRule]:
    return [*RULES, *map(plugged, config.quality.rules)]
