from pitap.features.quota.tables import Thinner, WindowRow


def stored(*readings):
    thinner = Thinner()
    rows = (WindowRow(at, "account", "codex", 18000, used, reset_at) for at, used, reset_at in readings)
    return [kept.at for row in rows for kept in thinner.worth_storing(row)]


def test_repeats_are_dropped_but_for_the_last_before_a_change():
    assert stored((0, 5, 9000), (10, 5, 9001), (20, 5, 9000), (30, 6, 9000), (40, 7, 9000)) == [0, 20, 30, 40]


def test_an_unchanged_window_is_stored_every_ten_minutes():
    assert stored(*((at, 5, 9000) for at in range(0, 1300, 60))) == [0, 600, 1200]


def test_a_new_reset_time_counts_unless_the_window_is_unused():
    assert stored((0, 5, 9000), (10, 5, 27000)) == [0, 10]
    assert stored((0, 0, 18000), (100, 0, 18100)) == [0]
