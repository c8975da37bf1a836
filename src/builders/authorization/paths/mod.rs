//! Which requests through a gateway need which token.
//!
//! 1. A path in `allowList` is open.
//! 2. A provider protects the paths in its `paths`, or all if it lists none, apart from its own `ignorePaths`.
//! 3. A protected path takes a token from the provider whose pattern for it is the most specific. In a tie, any of
//!    their tokens will do.
//! 4. A path that nobody protects is open if some provider ignores it, and otherwise refused.
//!
//! An ALLOW policy can say "these patterns but not those", and cannot say "both of these". Where the rules need that
//! for two patterns of which neither contains the other, the paths that they share are left refused.

mod pattern;

use std::collections::HashSet;

pub use pattern::{Form, Part, Pattern};

use crate::syntax::names::distinct;

/// One provider's lists.
#[derive(Debug, Default)]
pub struct Protection<'a> {
    pub paths: Vec<Pattern<'a>>,
    pub ignored: Vec<Pattern<'a>>,
}

#[derive(Debug, Default)]
pub struct PathRules<'a> {
    pub allow_list: Vec<Pattern<'a>>,
    pub providers: Vec<Protection<'a>>,
}

/// The paths that match one of `paths`, or all if it is empty, and none of `not_paths`.
#[derive(Debug, PartialEq, Eq)]
pub struct PathSet<'a> {
    pub paths: Vec<&'a str>,
    pub not_paths: Vec<&'a str>,
}

/// Patterns with the same exceptions share one set.
#[derive(Default)]
struct PathSets<'a>(Vec<PathSet<'a>>);

impl<'a> PathSets<'a> {
    fn add<'p>(&mut self, pattern: &Pattern<'a>, except: impl IntoIterator<Item = &'p Pattern<'a>>)
    where
        'a: 'p,
    {
        let not_paths = distinct(except.into_iter().map(|pattern| pattern.text));
        match self.0.iter_mut().find(|set| set.not_paths == not_paths) {
            Some(set) => set.paths.push(pattern.text),
            None => self.0.push(PathSet { paths: vec![pattern.text], not_paths }),
        }
    }

    fn finish(self) -> Vec<PathSet<'a>> {
        self.0.into_iter().map(|set| PathSet { paths: distinct(set.paths), ..set }).collect()
    }
}

impl<'a> Protection<'a> {
    fn protected(&self) -> Vec<Pattern<'a>> {
        if self.paths.is_empty() { vec![Pattern::all()] } else { self.paths.clone() }
    }

    fn ignores_all_of(&self, pattern: &Pattern) -> bool {
        self.ignored.iter().any(|ignored| ignored.covers(pattern))
    }

    /// Its patterns that may hold on to a part of `pattern`.
    fn claims_on(&self, pattern: &Pattern) -> Vec<Pattern<'a>> {
        let mut claims = self.protected();
        claims
            .retain(|claim| claim.may_overlap(pattern) && !self.ignores_all_of(claim) && !self.ignores_all_of(pattern));
        claims
    }
}

impl<'a> PathRules<'a> {
    fn others(&self, provider: usize) -> impl Iterator<Item = &Protection<'a>> {
        self.providers.iter().enumerate().filter(move |(index, _)| *index != provider).map(|(_, other)| other)
    }

    /// The other providers' patterns that may hold on to a part of `pattern`.
    fn claims_of_others(&self, provider: usize, pattern: &Pattern) -> Vec<Pattern<'a>> {
        self.others(provider).flat_map(|other| other.claims_on(pattern)).collect()
    }

    /// The patterns that keep a part of `region` from the provider, although one of the others ignores all of it.
    fn kept_from(&self, provider: usize, region: &Pattern) -> Vec<Pattern<'a>> {
        let protected = self.providers[provider].protected();
        let rank = protected.iter().filter(|own| own.covers(region)).map(Pattern::specificity).max();
        let rivals = self.others(provider).filter(|other| !other.ignores_all_of(region));
        let paths = rivals.flat_map(|rival| &rival.paths);
        paths.filter(|path| Some(path.specificity()) > rank && path.may_overlap(region)).cloned().collect()
    }

    /// Where a token from this provider is admitted.
    pub fn admitting(&self, provider: usize) -> Vec<PathSet<'a>> {
        let own = &self.providers[provider];
        let is_theirs = |path: &&Pattern| !own.paths.contains(path);
        let theirs: Vec<_> = self.others(provider).flat_map(|other| &other.paths).filter(is_theirs).collect();
        let (mut sets, mut regained) = (PathSets::default(), HashSet::new());
        for pattern in own.protected() {
            let outranks = |their: &Pattern| their.specificity() > pattern.specificity();
            // Excepting a path that the pattern does not reach changes nothing, and is what Skiperator 2.18 writes.
            let yielded = theirs.iter().copied().filter(|their| outranks(their) || !their.may_overlap(&pattern));
            sets.add(&pattern, own.ignored.iter().chain(yielded));

            // What another provider ignores comes back to this one, unless a third takes it.
            for other in self.others(provider) {
                let is_taken = |their: &&Pattern| is_theirs(their) && outranks(their) && their.may_overlap(&pattern);
                let taken: Vec<_> = other.paths.iter().filter(is_taken).collect();
                for ignored in other.ignored.iter().filter(|it| taken.iter().any(|their| their.may_overlap(it))) {
                    let region = match (pattern.covers(ignored), ignored.covers(&pattern)) {
                        (true, _) => ignored,
                        (false, true) => &pattern,
                        (false, false) => continue,
                    };
                    if regained.insert(region.text) {
                        sets.add(region, own.ignored.iter().chain(&self.kept_from(provider, region)));
                    }
                }
            }
        }
        let mut sets = sets.finish();
        if let Some(set) = sets.first_mut().filter(|set| own.paths.is_empty() && !set.not_paths.is_empty()) {
            set.paths.clear();
        }
        sets
    }

    /// The paths that need no token.
    pub fn open(&self) -> Vec<PathSet<'a>> {
        let mut sets = PathSets::default();
        for (index, provider) in self.providers.iter().enumerate() {
            for ignored in &provider.ignored {
                let claims = self.claims_of_others(index, ignored);
                if !claims.iter().any(|claim| claim.covers(ignored)) {
                    sets.add(ignored, &claims);
                }
            }
        }
        self.allow_list.iter().for_each(|pattern| sets.add(pattern, []));
        sets.finish()
    }

    /// The provider's ignored patterns, by position, that need a token throughout, although no other provider
    /// lists them.
    pub fn ignored_in_vain(&self, provider: usize) -> Vec<usize> {
        let in_vain = |ignored: &Pattern| {
            let is_opened = self.allow_list.iter().any(|open| open.covers(ignored));
            let is_claimed = self.claims_of_others(provider, ignored).iter().any(|claim| claim.covers(ignored));
            is_claimed && !is_opened && !self.others(provider).any(|other| other.paths.contains(ignored))
        };
        let ignored = self.providers[provider].ignored.iter().enumerate();
        ignored.filter(|(_, ignored)| in_vain(ignored)).map(|(index, _)| index).collect()
    }

    /// Every pattern, in the order of the spec.
    pub fn listed(&self) -> impl Iterator<Item = &Pattern<'a>> {
        let by_providers = self.providers.iter().flat_map(|provider| provider.paths.iter().chain(&provider.ignored));
        self.allow_list.iter().chain(by_providers)
    }
}
