"""Has Ragas and LlamaIndex generate and save the test sets in this folder.

A language model wrote the passages and questions, so the sets are model-labelled. Stand-ins give the libraries' own
generators these questions, and no network is used. Run it in an environment of its own, made from versions.txt: later
versions of llama-index-core lack both data sets, and Ragas cannot import a later langchain-community.
"""

import json
import os
import random
from importlib.metadata import version
from pathlib import Path

os.environ.update(RAGAS_DO_NOT_TRACK="true", LANGSMITH_TRACING="false", HF_HUB_DISABLE_TELEMETRY="1")

import pandas as pd
from langchain_core.outputs import Generation, LLMResult
from llama_index.core import Document
from llama_index.core.evaluation import generate_question_context_pairs
from llama_index.core.llama_dataset.generator import RagDatasetGenerator
from llama_index.core.llms import CompletionResponse, MockLLM
from llama_index.core.node_parser import SentenceSplitter
from ragas import EvaluationDataset, SingleTurnSample
from ragas.llms import BaseRagasLLM
from ragas.testset import TestsetGenerator
from ragas.testset.graph import KnowledgeGraph, Node, NodeType, Relationship
from ragas.testset.persona import Persona
from ragas.testset.synthesizers import MultiHopSpecificQuerySynthesizer, SingleHopSpecificQuerySynthesizer

HERE = Path(__file__).parent
PACKAGES = ("ragas", "langchain-core", "langchain-community", "llama-index-core", "pandas", "pyarrow", "datasets")

# By id. Between them they have what a format must escape: quotes, line breaks, bars, backslashes and other scripts.
PASSAGES = {
    "007": "# Returns\n\nYou can return a kettle within 30 days. Don't send the \"starter\" filter back; it's yours.",
    "12": "Refunds reach your card in 5\u00a0days, or in 10 from Zürich and 東京. The fee is €2,50... at most 🙂",
    "kb/descale.md#0": (
        "Descale monthly:\r\n\n| Water | Dose |\n| --- | --- |\n| hard | 2 tabs |\n\n"
        "Logs are in C:\\new\\temp, as {date}.txt."
    ),
    "warranty": (
        "The warranty covers the base, the lid and the heating element for two years from delivery. It does not cover "
        "scale, dents or a cord that was cut. To make a claim, send a photograph of the serial number, which is under "
        "the base, with your order number. We answer within three working days, and either repair the kettle or send "
        "a new one of the same model at no cost to you."
    ),
}
# By a word that only its passage has.
QUESTIONS = {
    "starter": 'Must I send back the "starter" filter?',
    "Refunds": "How long does a refund take from Zürich?",
    "Descale": "How many tabs, for hard water?",
    "photograph": "What does the warranty cover?",
}
TWO_HOP_QUESTION = "If I return a kettle, when is my money back?"
THEMES = ["kettle", "shop"]
PERSONA = Persona(name="Customer", role_description="Owns a kettle.")


def question_about(text):
    found = [question for word, question in QUESTIONS.items() if word in text]
    if len(found) > 1:
        return TWO_HOP_QUESTION
    return found[0]


class RagasStandIn(BaseRagasLLM):
    def generate_text(self, prompt, n=1, temperature=None, stop=None, callbacks=None):
        text = prompt.to_string()
        if "associate each persona" in text:
            reply = {"mapping": {PERSONA.name: THEMES}}
        else:
            reply = {"query": question_about(text.rpartition("input:")[2]), "answer": "See the handbook."}
        return LLMResult(generations=[[Generation(text=json.dumps(reply))]])

    async def agenerate_text(self, prompt, n=1, temperature=None, stop=None, callbacks=None):
        return self.generate_text(prompt)

    def is_finished(self, response):
        return True


class LlamaStandIn(MockLLM):
    def complete(self, prompt, formatted=False, **kwargs):
        return CompletionResponse(text=f"1. {question_about(prompt)}")


def generate_with_ragas(size):
    nodes = []
    for text in PASSAGES.values():
        nodes.append(Node(type=NodeType.CHUNK, properties={"page_content": text, "entities": THEMES}))
    overlap = {"overlapped_items": [("kettle", "kettle")]}
    link = Relationship(type="entities_overlap", source=nodes[0], target=nodes[1], properties=overlap)
    llm = RagasStandIn()
    generator = TestsetGenerator(llm, None, KnowledgeGraph(nodes, [link]), [PERSONA])
    synthesizers = [(SingleHopSpecificQuerySynthesizer(llm=llm), 0.8), (MultiHopSpecificQuerySynthesizer(llm=llm), 0.2)]
    return generator.generate(size, synthesizers)


def with_ids(testset, every):
    """The generator gives no ids, so they are added as a user would: to one sample in `every`."""
    samples = []
    for number, sample in enumerate(testset.to_evaluation_dataset()):
        ids = []
        for context in sample.reference_contexts:
            (id,) = [id for id, text in PASSAGES.items() if context.endswith(text)]
            ids.append(12 if id == "12" else id)
        fields = sample.to_dict()
        if number % every == 0:
            fields["reference_context_ids"] = ids
        # What some retriever found, which is not gold.
        fields |= {"retrieved_contexts": ["Something else."], "retrieved_context_ids": ["other"], "response": "No."}
        samples.append(SingleTurnSample(**fields))
    return EvaluationDataset(samples)


def save_ragas(dataset, name):
    dataset.to_jsonl(HERE / f"{name}.jsonl")
    dataset.to_csv(HERE / f"{name}.csv")
    frame = dataset.to_pandas()
    frame.to_csv(HERE / f"{name}.pandas.csv")
    frame.to_json(HERE / f"{name}.pandas.jsonl", orient="records", lines=True)


def save_other_pandas_forms(testset):
    frame = testset.to_pandas()
    frame.to_json(HERE / "ragas-testset.pandas-default.json")
    frame.to_json(HERE / "ragas-testset.pandas-records.json", orient="records", indent=2)
    frame.to_parquet(HERE / "ragas-testset.pandas.parquet")
    # Lists come back from Parquet as NumPy arrays, which print without commas.
    pd.read_parquet(HERE / "ragas-testset.pandas.parquet").to_csv(HERE / "ragas-testset.numpy.csv", index=False)
    # Lists come back from CSV as text, and stay text.
    reread = pd.read_csv(HERE / "ragas-ids.csv")
    reread.to_json(HERE / "ragas-ids.reread.jsonl", orient="records", lines=True)
    reread = pd.read_csv(HERE / "ragas-testset.csv")
    reread.to_json(HERE / "ragas-testset.reread.jsonl", orient="records", lines=True)


def save_llama_index():
    documents = []
    for id, text in PASSAGES.items():
        documents.append(Document(text=text, metadata={"file_path": f"/data/{id}"}))
    nodes = SentenceSplitter().get_nodes_from_documents(documents)
    llm = LlamaStandIn()
    generate_question_context_pairs(nodes, llm, num_questions_per_chunk=1).save_json(HERE / "llama-pairs.json")
    labelled = RagDatasetGenerator(nodes, llm, num_questions_per_chunk=1).generate_questions_from_nodes()
    labelled.save_json(HERE / "llama-labelled.json")
    labelled.to_pandas().to_csv(HERE / "llama-labelled.pandas.csv")
    # As LlamaIndex's guide to retrieval evaluation names them.
    for number, node in enumerate(nodes):
        node.id_ = f"node_{number}"
    generate_question_context_pairs(nodes, llm, num_questions_per_chunk=1).save_json(HERE / "llama-pairs-named.json")


def main():
    random.seed(0)
    testset = generate_with_ragas(5)
    save_ragas(testset, "ragas-testset")
    save_ragas(with_ids(testset, every=1), "ragas-ids")
    save_ragas(with_ids(testset, every=2), "ragas-some-ids")
    save_other_pandas_forms(testset)
    # Asked for more samples, a generator repeats itself.
    generate_with_ragas(10).to_jsonl(HERE / "ragas-repeats.jsonl")
    save_llama_index()
    passages = [json.dumps({"id": id, "text": text}) + "\n" for id, text in PASSAGES.items()]
    (HERE / "passages.jsonl").write_text("".join(passages))
    (HERE / "versions.txt").write_text("".join(f"{name}=={version(name)}\n" for name in PACKAGES))


if __name__ == "__main__":
    main()
