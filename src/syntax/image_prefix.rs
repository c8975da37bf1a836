//! A set of images, written as the start of their full names: a registry, and perhaps a path in it.

use std::str::FromStr;

use wildmatch::WildMatch;

use super::image::{Image, canonical_registry, is_host, is_path, names_a_registry};

/// `HOST[/PATH]`. A `*` in the host stands for any characters, and the path matches whole elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImagePrefix {
    /// In lower case.
    host: String,
    path: Vec<String>,
}

impl FromStr for ImagePrefix {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let trimmed = text.strip_suffix('/').unwrap_or(text);
        let (host, path) = trimmed.split_once('/').map_or((trimmed, None), |(host, path)| (host, Some(path)));
        // A digit can be part of a name and of a port.
        if !is_host(&host.replace('*', "0")) || !(host.contains('*') || names_a_registry(host)) {
            return Err(format!("{text:?} must start with a registry's host and no scheme, as docker.io/library does"));
        }
        if !path.is_none_or(is_path) {
            return Err(format!("{text:?} must have a path in lower case after its host, with no `*` and no tag"));
        }
        let path = path.into_iter().flat_map(|path| path.split('/')).map(String::from).collect();
        Ok(Self { host: canonical_registry(&host.to_ascii_lowercase()).into(), path })
    }
}

impl ImagePrefix {
    pub fn matches(&self, image: &Image) -> bool {
        self.rest_of(image).is_some()
    }

    /// The elements of the image's path that follow the prefix, if it has the prefix.
    fn rest_of<'a>(&self, image: &'a Image) -> Option<impl Iterator<Item = &'a str> + use<'a>> {
        let mut elements = image.repository.split('/');
        let has_path = self.path.iter().all(|wanted| elements.next() == Some(wanted));
        (has_path && WildMatch::new(&self.host).matches(&image.registry.to_ascii_lowercase())).then_some(elements)
    }

    pub fn has_wildcard(&self) -> bool {
        self.host.contains('*')
    }

    /// The image with `other` in place of this prefix. Unset if it lacks the prefix, or would be left without a path.
    pub fn replace(&self, image: &Image, other: &Self) -> Option<String> {
        let path: Vec<_> = other.path.iter().map(String::as_str).chain(self.rest_of(image)?).collect();
        (!path.is_empty()).then(|| format!("{}/{}:{}", other.host, path.join("/"), image.tag))
    }

    /// Of two that match an image, the greater says more about it.
    pub fn specificity(&self) -> (usize, usize) {
        (self.path.len(), self.host.bytes().filter(|byte| *byte != b'*').count())
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_replaced_prefix_leads_to_the_other_registry_and_can_be_put_back(
            from in r"r\.example(/[ab]{1,2}){0,2}",
            to in r"(m\.example|localhost|m:5000)(/[ab]{1,2}){0,2}",
            rest in r"(/[ab]{1,2}){1,2}(:1)?",
        ) {
            let image = Image::parse(&format!("{from}{rest}")).unwrap();
            let [from_prefix, to_prefix] = [&from, &to].map(|text| text.parse::<ImagePrefix>().unwrap());
            let mirrored = Image::parse(&from_prefix.replace(&image, &to_prefix).unwrap()).unwrap();
            prop_assert_eq!(Some(mirrored.registry.as_str()), to.split('/').next());
            prop_assert_eq!(Image::parse(&to_prefix.replace(&mirrored, &from_prefix).unwrap()), Ok(image));
        }
    }

    fn matches(prefix: &str, image: &str) -> bool {
        prefix.parse::<ImagePrefix>().unwrap().matches(&Image::parse(image).unwrap())
    }

    #[test]
    fn a_prefix_matches_a_whole_host_and_whole_elements() {
        for (prefix, image) in [
            ("r.example", "R.example/a/b:1"),
            ("R.example/a/", "r.example/a/b:1"),
            ("r.example/a/b", "r.example/a/b:1"),
            ("*.amazonaws.com", "1.dkr.ecr.eu-north-1.amazonaws.com/a"),
            ("r.example:*", "r.example:5000/a"),
            ("index.docker.io/library", "nginx"),
        ] {
            assert!(matches(prefix, image), "{prefix} and {image}");
        }
        for (prefix, image) in [
            ("r.example", "r.example.org/a"),
            ("r.example", "r.example:5000/a"),
            ("r.example/a", "r.example/ab"),
            ("r.example/a/b", "r.example/a"),
            ("*.example", "other.org/r.example"),
        ] {
            assert!(!matches(prefix, image), "{prefix} and {image}");
        }
    }

    #[test]
    fn what_could_match_no_image_is_refused() {
        for text in ["", "nginx", "team/app", "https://r.example", "r.example/a:1", "r.example/*", "r.example//a"] {
            assert!(text.parse::<ImagePrefix>().is_err(), "{text}");
        }
    }
}
