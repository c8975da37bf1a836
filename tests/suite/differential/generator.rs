//! Resources from a seed: a valid one out of `specs.yaml`, and then most often one slip in it.
//!
//! | Notation | Stands for |
//! |---|---|
//! | `$one: [a, b]` | One of them. The map's other fields are added to it |
//! | `$odd: [c]` | Beside `$one`: what a slip may put there instead |
//! | `$some: [a, b]` | A list of at least one of them |
//! | `field?: a` | A field that is there half the time |

use std::{fs, sync::LazyLock};

use fastrand::Rng;
use serde_json::{Map, Value, json};
use skiperator_testkit::items;

use crate::common::ROOT;

static SPECS: LazyLock<Value> = LazyLock::new(|| {
    let budget = serde_saphyr::budget! { enforce_alias_anchor_ratio: false };
    let options =
        serde_saphyr::options! { budget: budget, legacy_octal_numbers: true, leading_zero_numbers_as_strings: false };
    let text = fs::read_to_string(format!("{ROOT}/tests/suite/differential/specs.yaml")).unwrap();
    serde_saphyr::from_str_with_options(&text, options).unwrap()
});

pub struct Case {
    pub resource: Value,
    /// Where it was changed from a valid resource.
    pub slip: Option<String>,
}

struct Generator {
    random: Rng,
    /// Each place that has odd values, as a JSON pointer, with its template.
    places: Vec<(String, &'static Value)>,
}

pub fn generate(seed: u64) -> Case {
    let mut generator = Generator { random: Rng::with_seed(seed), places: Vec::new() };
    let mut resource = generator.resource();
    let slip = match generator.random.u8(..10) {
        0..2 => None,
        2..7 => generator.put_odd_value(&mut resource),
        _ => generator.mistype(&mut resource),
    };
    Case { resource, slip }
}

impl Generator {
    fn resource(&mut self) -> Value {
        let kind = match self.random.u8(..10) {
            0..6 => "Application",
            6..9 => "SKIPJob",
            _ => "Routing",
        };
        let shared = items(&SPECS["workload features"]).filter(|_| kind != "Routing");
        let features: Vec<_> = shared.chain(items(&SPECS[kind]["features"])).collect();
        let mut chosen: Vec<_> = (0..self.random.usize(1..=2)).map(|_| self.random.usize(..features.len())).collect();
        chosen.sort_unstable();

        let mut spec = Map::new();
        for template in [&SPECS[kind]["base"]].into_iter().chain(chosen.into_iter().map(|index| features[index])) {
            let earlier = std::mem::take(&mut self.places);
            let Value::Object(fields) = self.expand(template, "/spec") else { panic!("{template} is no map") };
            let is_replaced = |place: &str| place.split('/').nth(2).is_some_and(|field| fields.contains_key(field));
            self.places.extend(earlier.into_iter().filter(|(place, _)| !is_replaced(place)));
            spec.extend(fields);
        }
        spec.retain(|_, value| !value.is_null());
        let name = self.expand(&SPECS["names"], "/metadata/name");
        json!({"apiVersion": SPECS[kind]["apiVersion"], "kind": kind, "metadata": {"name": name}, "spec": spec})
    }

    fn pick(&mut self, choices: &'static Value) -> &'static Value {
        self.random.choice(choices.as_array().unwrap()).unwrap()
    }

    fn expand(&mut self, template: &'static Value, place: &str) -> Value {
        if let Some(all) = template["$some"].as_array() {
            let always = self.random.usize(..all.len());
            let chosen = all.iter().enumerate().filter(|(index, _)| *index == always || self.random.u8(..3) == 0);
            let chosen: Vec<_> = chosen.map(|(_, item)| item).collect();
            return self.list(chosen, place);
        }
        match template {
            Value::Array(all) => self.list(all.iter().collect(), place),
            Value::Object(fields) => {
                if fields.contains_key("$odd") {
                    self.places.push((place.into(), template));
                }
                self.map(template, "$one", place)
            }
            plain => plain.clone(),
        }
    }

    fn list(&mut self, templates: Vec<&'static Value>, place: &str) -> Value {
        templates.into_iter().enumerate().map(|(index, item)| self.expand(item, &format!("{place}/{index}"))).collect()
    }

    /// `choices` is `$one` or `$odd`.
    fn map(&mut self, template: &'static Value, choices: &str, place: &str) -> Value {
        let choice = template.get(choices).map(|choices| self.pick(choices));
        let mut value = choice.map_or(json!({}), |choice| self.expand(choice, place));
        for (key, inner) in template.as_object().unwrap().iter().filter(|(key, _)| !key.starts_with('$')) {
            let name = key.trim_end_matches('?');
            if name == key || self.random.bool() {
                value[name] = self.expand(inner, &format!("{place}/{}", escaped(name)));
            }
        }
        value
    }

    fn put_odd_value(&mut self, resource: &mut Value) -> Option<String> {
        // By the number of odd values, so that each is tried about as often. Every resource has a name, so that less.
        let weight = |(place, template): &(String, &Value)| match place.as_str() {
            "/metadata/name" => 1,
            _ => items(&template["$odd"]).count(),
        };
        let weighted: Vec<_> = self.places.iter().flat_map(|place| vec![place.clone(); weight(place)]).collect();
        let (place, template) = self.random.choice(weighted)?;
        *resource.pointer_mut(&place)? = self.map(template, "$odd", &place);
        Some(place)
    }

    /// A slip that knows nothing of the field, and so finds the rules that `specs.yaml` has not thought of.
    fn mistype(&mut self, resource: &mut Value) -> Option<String> {
        let mut places = Vec::new();
        places_in(&resource["spec"], "/spec", &mut places);
        places.retain(|place| !["/spec/image", "/spec/port"].contains(&place.as_str()) || self.random.u8(..8) == 0);
        let place = self.random.choice(places)?;
        let value = resource.pointer_mut(&place)?;
        let mut slips = match &*value {
            Value::String(text) => {
                let around =
                    [("", " "), ("/", ""), ("", "-"), ("", "_x"), ("", ".x"), ("1", ""), ("", "/x"), ("", "é")];
                let texts = around.map(|(before, after)| format!("{before}{text}{after}"));
                let others = [String::new(), text.to_uppercase(), format!("{text}{}", "x".repeat(64)), "x".repeat(254)];
                texts.into_iter().chain(others).map(Value::from).chain([json!(1)]).collect()
            }
            Value::Number(number) => {
                vec![json!(0), json!(-1), json!(65536), json!(1_u64 << 31), json!(number.to_string())]
            }
            Value::Array(list) => vec![json!([]), json!([&list[..], &list[..]].concat()), json!(list.first())],
            Value::Object(_) => vec![json!({})],
            other => vec![json!(other.to_string()), json!(*other != true)],
        };
        slips.push(Value::Null);
        *value = self.random.choice(slips)?;
        drop_nulls(resource);
        Some(place)
    }
}

/// A field that is set to null is one that was forgotten.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, inner| !inner.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(list) => list.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn escaped(key: &str) -> String {
    key.replace('/', "~1")
}

fn places_in(value: &Value, place: &str, found: &mut Vec<String>) {
    let fields = value.as_object().into_iter().flatten().map(|(key, inner)| (escaped(key), inner));
    for (step, inner) in fields.chain(items(value).enumerate().map(|(index, item)| (index.to_string(), item))) {
        let place = format!("{place}/{step}");
        places_in(inner, &place, found);
        found.push(place);
    }
}
