"""The plugin's fixtures in use. Run with: pytest --rag-cases=cases/handbook cases/handbook"""


def test_no_ranking_repeats_a_passage(rag_case, rag_result):
    assert len(set(rag_result.ids)) == len(rag_result.hits), rag_case.query


def test_the_boost_lifts_a_query_that_uses_its_collections_words(rag_run, rag_no_boost):
    assert rag_run["cancel-yearly"].rank < rag_no_boost["cancel-yearly"].rank


def test_the_margin_stops_one_stray_word(rag_run, rag_zero_margin):
    # "Can my return be gradual ..." is about sick leave, and "return" is on the shipping list.
    assert rag_run["return-after-surgery"].rank < rag_zero_margin["return-after-surgery"].rank


def test_the_hybrid_beats_full_text_alone(rag_run, rag_ablate):
    full_text = rag_ablate(mode="fts")
    assert rag_run.mean("R@5", cohort="model_labelled") > full_text.mean("R@5", cohort="model_labelled")
