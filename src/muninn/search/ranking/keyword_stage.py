"""All of a search that needs no vector, and so can be worked out while the model runs."""

from muninn.search.indexing.analysis import analyse
from muninn.search.ranking.corpus import Corpus
from muninn.search.ranking.exact import match_identifiers
from muninn.search.ranking.keywords import match_keywords
from muninn.search.ranking.query import Query, understand, without_terms
from muninn.search.ranking.request import Search
from muninn.text.folding import fold


class Wording:
    def __init__(self, corpus: Corpus, search: Search, query: Query | None = None) -> None:
        self._views = corpus.views
        self.query = query = query or understand(search.text, search.now)
        self.named = {term: speakers for term in query.terms if (speakers := corpus.speakers_named(term))}
        """The speakers that each of the query's terms names."""
        self.exact = match_identifiers(corpus, query)
        self.related = (
            match_keywords(corpus, understand(search.related, search.now).terms) if search.related else None
        )
        # In a conversation, people say each other's names and not their own, so a speaker's name misleads.
        terms = query.terms
        if self.named and search.weights.profile != "classic":
            if (
                not search.text.isascii()
            ):  # An unspaced name also leaves single characters, and pairs across its ends.
                terms = [
                    *dict.fromkeys(analyse(fold(without_terms(search.text, self.named.__contains__))).content)
                ]
            terms = [term for term in terms if term not in self.named]
        self.keywords = match_keywords(corpus, terms or query.terms)

    def holds_for(self, corpus: Corpus) -> bool:
        """Whether no index has changed since, nor the rows that the search may use."""
        return all(own is other for own, other in zip(self._views, corpus.views, strict=True))
