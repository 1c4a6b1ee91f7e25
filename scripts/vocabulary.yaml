# The names of the engine's vocabulary: ImageNet's classes, reworded where ambiguous, and everyday kinds that it lacks.
# A key is domain/family or domain/family/kind; under domain/*, each name is a family of its own.
# After a change, run make_vocabulary.py.
person/person: [person, man, woman, child, boy, girl, baby, people, human, pedestrian, walker, runner, hiker, athlete,
  player, footballer, tennis player, skier, skater, skateboarder, surfer, swimmer, climber, dancer, worker, farmer,
  soldier, police officer, doctor, cook, crowd, person seen from behind, person jumping, person sitting,
  baseball player, bridegroom, scuba diver]
person/person/rider: [rider, cyclist, bicyclist, motorcyclist, biker, horse rider, scooter rider]
animal/dog: [dog, puppy, running dog, chihuahua, japanese spaniel, maltese dog, pekinese, shih-tzu, blenheim spaniel,
  papillon dog, toy terrier, rhodesian ridgeback, afghan hound, basset hound, beagle, bloodhound, bluetick coonhound,
  black-and-tan coonhound, walker hound, english foxhound, redbone coonhound, borzoi, irish wolfhound,
  italian greyhound, whippet, ibizan hound, norwegian elkhound, otterhound, saluki, scottish deerhound, weimaraner,
  staffordshire bullterrier, american staffordshire terrier, bedlington terrier, border terrier, kerry blue terrier,
  irish terrier, norfolk terrier, norwich terrier, yorkshire terrier, wire-haired fox terrier, lakeland terrier,
  sealyham terrier, airedale terrier, cairn terrier, australian terrier, dandie dinmont, boston terrier,
  miniature schnauzer, giant schnauzer, standard schnauzer, scotch terrier, tibetan terrier, silky terrier,
  soft-coated wheaten terrier, west highland white terrier, lhasa apso, flat-coated retriever, curly-coated retriever,
  golden retriever, labrador retriever, chesapeake bay retriever, german short-haired pointer, vizsla, english setter,
  irish setter, gordon setter, brittany spaniel, clumber spaniel, english springer, welsh springer spaniel,
  cocker spaniel, sussex spaniel, irish water spaniel, kuvasz, schipperke, groenendael, malinois, briard,
  australian kelpie, komondor, old english sheepdog, shetland sheepdog, collie, border collie, bouvier des flandres,
  rottweiler, german shepherd, doberman, miniature pinscher, greater swiss mountain dog, bernese mountain dog,
  appenzeller, entlebucher, boxer dog, bull mastiff, tibetan mastiff, french bulldog, great dane, saint bernard,
  eskimo dog, malamute, siberian husky, dalmatian, affenpinscher, basenji, pug, leonberg, newfoundland dog,
  great pyrenees, samoyed, pomeranian, chow chow, keeshond, brabancon griffon, pembroke corgi, cardigan corgi,
  toy poodle, miniature poodle, standard poodle, mexican hairless dog]
animal/wolf: [wolf, timber wolf, white wolf, red wolf, coyote, dingo, dhole, african hunting dog, jackal]
animal/hyena: [hyena]
animal/fox: [fox, red fox, kit fox, arctic fox, grey fox]
animal/cat: [cat, kitten, black cat, tabby cat, tiger cat, persian cat, siamese cat, egyptian cat]
animal/big cat/cougar: [cougar, puma]
animal/big cat/lynx: [lynx, bobcat]
animal/big cat/leopard: [leopard, snow leopard, jaguar]
animal/big cat/lion: [lion, lioness]
animal/big cat/tiger: [tiger]
animal/big cat/cheetah: [cheetah]
animal/bear: [bear, grizzly bear, bear cub, brown bear, american black bear, polar bear, sloth bear]
animal/panda: [panda, red panda, giant panda]
animal/mongoose: [mongoose, meerkat]
animal/raccoon: [raccoon]
animal/rabbit: [rabbit, cottontail rabbit, hare, angora rabbit]
animal/rodent/mouse: [mouse, laboratory mouse, rat, vole, shrew]
animal/rodent/hamster: [hamster, guinea pig, gerbil]
animal/rodent/squirrel: [squirrel, fox squirrel, chipmunk]
animal/rodent/marmot: [marmot, prairie dog]
animal/rodent/beaver: [beaver, capybara, nutria]
animal/hedgehog: [hedgehog, porcupine, echidna]
animal/bat: [flying bat]
animal/horse: [horse, pony, foal, sorrel horse]
animal/horse/donkey: [donkey, mule]
animal/zebra: [zebra]
animal/pig: [pig, piglet, sow, swine, boar, hog, wild boar, warthog]
animal/hippopotamus: [hippopotamus, hippo]
animal/rhinoceros: [rhinoceros, rhino]
animal/tapir: [tapir]
animal/giraffe: [giraffe]
animal/elephant: [elephant, tusker elephant, indian elephant, african elephant]
animal/cattle/cow: [cow, cattle, calf, bull, dairy cow, ox]
animal/cattle/buffalo: [buffalo, water buffalo, bison, yak]
animal/sheep: [sheep, lamb, ewe, ram sheep, bighorn sheep]
animal/goat: [goat, mountain goat, chamois, ibex]
animal/antelope: [antelope, hartebeest, impala, gazelle, wildebeest]
animal/deer: [deer, roe deer, red deer, fawn, stag, elk, reindeer, moose]
animal/camel: [camel, dromedary]
animal/llama: [llama, alpaca]
animal/weasel: [weasel, mink, polecat, black-footed ferret, ferret, marten, stoat]
animal/otter: [otter]
animal/skunk: [skunk]
animal/badger: [badger, wolverine]
animal/*: [scorpion, tick, centipede, isopod, jellyfish, sea anemone, chiton, chambered nautilus, starfish, sea urchin,
  sea cucumber, octopus, squid, armadillo, platypus, koala, wombat, anteater, pangolin, opossum]
animal/sloth: [three-toed sloth]
animal/kangaroo: [kangaroo, wallaby]
animal/primate/ape: [ape, orangutan, gorilla, chimpanzee, gibbon, siamang]
animal/primate/monkey: [monkey, guenon, patas monkey, baboon, macaque, langur, colobus, proboscis monkey, marmoset,
  capuchin monkey, howler monkey, titi monkey, spider monkey, squirrel monkey]
animal/primate/lemur: [lemur, ring-tailed lemur, indri]
animal/whale: [whale, humpback whale, grey whale, killer whale]
animal/whale/dolphin: [dolphin, porpoise]
animal/manatee: [manatee, dugong]
animal/seal: [seal, harbour seal, sea lion, walrus]
animal/bird: [bird, flying bird, small bird, flock of birds, coucal, bee eater, hornbill, hummingbird, jacamar, toucan,
  kingfisher, woodpecker]
animal/bird/chicken: [chicken, chick, rooster, hen]
animal/bird/turkey: [turkey bird]
animal/bird/ostrich: [ostrich, emu]
animal/bird/songbird: [songbird, brambling, goldfinch, house finch, junco, indigo bunting, american robin, bulbul, jay,
  chickadee, dipper bird, sparrow, finch, blue tit, blackbird, starling, swallow, warbler]
animal/bird/crow: [crow, raven, magpie]
animal/bird/pigeon: [pigeon, dove]
animal/bird/bird of prey: [kite bird, bald eagle, vulture, eagle, hawk, falcon]
animal/bird/owl: [owl, great grey owl]
animal/bird/game bird: [black grouse, ptarmigan, ruffed grouse, prairie chicken, peacock, quail, partridge, pheasant,
  bustard]
animal/bird/parrot: [parrot, african grey parrot, macaw, sulphur-crested cockatoo, lorikeet]
animal/bird/duck: [duck, duckling, mallard, red-breasted merganser, european gallinule, american coot]
animal/bird/goose: [goose]
animal/bird/swan: [swan, black swan]
animal/bird/heron: [heron, little blue heron, egret, bittern]
animal/bird/stork: [stork, white stork, black stork, spoonbill]
animal/bird/flamingo: [flamingo]
animal/bird/crane: [crane bird, limpkin]
animal/bird/wader: [ruddy turnstone, red-backed sandpiper, redshank, dowitcher, oystercatcher]
animal/bird/seabird: [gull, seagull, tern, puffin, cormorant, pelican, albatross]
animal/bird/penguin: [penguin, king penguin]
animal/fish: [fish, zebrafish, trout, carp, cod, tuna, school of fish, tench, goldfish, barracouta, eel, salmon,
  angelfish, clownfish, sturgeon, gar fish, lionfish, pufferfish]
animal/fish/shark: [shark, great white shark, tiger shark, hammerhead shark]
animal/fish/ray: [electric ray, stingray, manta ray]
animal/salamander: [salamander, newt, european fire salamander, common newt, red eft, spotted salamander, axolotl]
animal/frog: [frog, toad, tadpole, bullfrog, tree frog, tailed frog]
animal/turtle: [turtle, tortoise, loggerhead turtle, leatherback turtle, mud turtle, terrapin, box turtle]
animal/lizard: [lizard, gecko, banded gecko, common iguana, green anole, whiptail lizard, agama, frilled lizard,
  alligator lizard, gila monster, green lizard, african chameleon, komodo dragon]
animal/crocodile: [crocodile, alligator, african crocodile, american alligator]
animal/snake: [snake, worm snake, ringneck snake, hognose snake, green snake, king snake, garter snake, water snake,
  vine snake, night snake, boa constrictor, rock python, indian cobra, green mamba, sea snake, horned viper,
  rattlesnake, sidewinder snake]
animal/spider: [spider, harvestman, black and gold garden spider, barn spider, garden spider, black widow spider,
  tarantula, wolf spider]
animal/worm: [worm, earthworm, caterpillar, larva, flatworm, nematode]
animal/snail: [conch, snail, slug, sea slug]
animal/crustacean/crab: [crab, dungeness crab, rock crab, fiddler crab, king crab, hermit crab]
animal/crustacean/lobster: [lobster, american lobster, spiny lobster, crayfish]
animal/crustacean/shrimp: [shrimp]
animal/insect: [insect, stick insect, cockroach, mantis, cicada, leafhopper, lacewing, aphid]
animal/insect/beetle: [beetle, tiger beetle, ladybug, ground beetle, long-horned beetle, leaf beetle, dung beetle,
  rhinoceros beetle, weevil]
animal/insect/fly: [fly, fruit fly, mosquito]
animal/insect/bee: [bee, bumblebee, wasp, hornet]
animal/insect/ant: [ant, termite]
animal/insect/grasshopper: [grasshopper, cricket insect]
animal/insect/dragonfly: [dragonfly, damselfly]
animal/insect/butterfly: [butterfly, moth, red admiral butterfly, ringlet butterfly, monarch butterfly,
  cabbage butterfly, sulphur butterfly, lycaenid butterfly]
vehicle/car: [car, automobile, sedan, hatchback, suv, rally car, police car, station wagon, taxi, convertible, jeep,
  limousine, minivan, vintage car, race car, sports car]
vehicle/truck: [truck, lorry, fire engine, garbage truck, moving van, pickup truck, snowplow, tow truck, trailer truck]
vehicle/van: [van, ambulance, police van, recreational vehicle]
vehicle/bus: [bus, coach bus, double-decker bus, minibus, school bus, trolleybus]
vehicle/train: [train, bullet train, electric locomotive, freight car, railway carriage, steam locomotive]
vehicle/train/tram: [tram, streetcar]
vehicle/motorcycle: [motorcycle, motorbike, dirt bike, scooter, moped, motor scooter]
vehicle/bicycle: [bicycle, bike, tandem bicycle, mountain bike, tricycle, unicycle]
vehicle/boat: [boat, ship, sailboat, fishing boat, motorboat, yacht, ferry, kayak, rowing boat, aircraft carrier, canoe,
  catamaran, container ship, fireboat, gondola, lifeboat, ocean liner, pirate ship, schooner, speedboat, submarine,
  trimaran, yawl]
vehicle/aircraft/airplane: [airplane, aeroplane, plane, aircraft, glider, airliner, warplane, space shuttle]
vehicle/aircraft/helicopter: [helicopter]
vehicle/drone: [drone]
vehicle/balloon: [airship, hot-air balloon]
vehicle/parachute: [parachute, paraglider]
vehicle/tractor: [tractor, combine harvester, thresher, plow]
vehicle/excavator: [excavator, bulldozer]
vehicle/tank: [army tank, half track, amphibious vehicle]
vehicle/cart: [horse cart, oxcart, rickshaw]
vehicle/*: [forklift, go-kart, golfcart, snowmobile, bobsled, dogsled, quad bike, wheelchair, stroller, trailer,
  kick scooter]
clothing/garment: [clothing, shirt, jacket, dress, trousers, shorts, abaya, academic gown, apron, bib, bikini,
  brassiere, breastplate, bulletproof vest, cardigan, chain mail, cloak, cuirass, diaper, feather boa, fur coat, gown,
  hoopskirt, jeans, t-shirt, kimono, lab coat, leotard, swimsuit, military uniform, miniskirt, overskirt, pajama,
  poncho, sarong, stole, suit, sweatshirt, swimming trunks, trench coat, vestment]
clothing/hat: [hat, cap, bathing cap, bearskin hat, bonnet, cowboy hat, mortarboard, shower cap, sombrero, wig]
clothing/helmet: [helmet, hard hat, crash helmet, football helmet, pickelhaube]
clothing/shoe: [shoe, boot, clog, cowboy boot, loafer, running shoe, sandal, sock]
clothing/tie: [necktie, bolo tie, bow tie, windsor tie]
clothing/mask: [mask, gasmask, oxygen mask, ski mask, snorkel, face mask]
clothing/bag: [bag, handbag, backpack, mailbag, purse]
clothing/*: [knee pad, mitten, neck brace, necklace, sunglasses, glove, eyeglasses]
plant/tree: [tree, conifer, palm tree, bare tree, tree trunk, forest, foliage]
plant/plant: [plant, bush, hedge, potted plant, leaf, fern, cactus, grass, rapeseed]
plant/flower: [flower, rose, sunflower, tulip, daisy, yellow lady's slipper, cardoon]
plant/mushroom: [mushroom, coral fungus, agaric, gyromitra, stinkhorn, earthstar, hen-of-the-woods, bolete]
plant/*: [hay, acorn, rose hip, horse chestnut]
food/fruit: [fruit, grapes, peach, pear, mango, melon, fig, pineapple, jackfruit, custard apple, pomegranate]
food/fruit/apple: [apple, granny smith apple]
food/fruit/citrus: [orange, lemon]
food/fruit/banana: [banana]
food/fruit/berry: [strawberry, blueberry, cherry]
food/vegetable: [vegetable, carrot, potato, onion, lettuce, pumpkin, cabbage, zucchini, spaghetti squash, acorn squash,
  butternut squash, cucumber, artichoke, bell pepper, corn, ear of corn]
food/vegetable/broccoli: [broccoli, cauliflower]
food/vegetable/tomato: [tomato]
food/bread: [bread, baguette, bagel, pretzel, dough]
food/cake: [cake, donut, trifle]
food/ice cream: [ice cream, ice lolly]
food/sandwich: [sandwich, cheeseburger, hot dog, burrito]
food/pizza: [pizza]
food/dish: [salad, meat, guacamole, consomme, hot pot, mashed potato, carbonara, chocolate sauce, meat loaf, potpie]
food/egg: [egg]
thing/ball: [ball, football, baseball, basketball, croquet ball, golf ball, ping-pong ball, rugby ball, soccer ball,
  tennis ball, volleyball]
thing/bottle: [bottle, beer bottle, pill bottle, pop bottle, water bottle, wine bottle]
thing/cup: [cup, coffee mug, espresso, eggnog, mug]
thing/glass: [wine glass, drinking glass, beer glass, goblet, red wine, beaker]
thing/jug: [pitcher, water jug, whiskey jug, coffeepot, teapot]
thing/bowl: [bowl, mixing bowl, soup bowl]
thing/cutlery: [fork, knife, spoon, ladle, spatula, wooden spoon]
thing/pan: [saucepan, frying pan, wok, dutch oven, caldron, crock pot]
thing/chair: [chair, armchair, stool, barber chair, folding chair, rocking chair, throne]
thing/couch: [couch, sofa, studio couch]
thing/bench: [bench, park bench]
thing/bed: [bed, four-poster bed, bassinet, cradle, crib, quilt]
thing/table: [table, desk, dining table]
thing/cabinet: [cupboard, bookcase, chiffonier, china cabinet, entertainment center, filing cabinet, medicine chest,
  wardrobe]
thing/toilet: [toilet, toilet seat]
thing/sink: [sink, washbasin]
thing/oven: [oven, stove]
thing/screen: [tv, television, computer monitor, crt screen]
thing/computer: [laptop, notebook computer, desktop computer]
thing/keyboard: [keyboard, computer keyboard, space bar, typewriter keyboard]
thing/phone: [phone, cell phone, mobile phone, hand-held computer, ipod, dial telephone, pay-phone]
thing/camera: [camera, polaroid camera, reflex camera]
thing/clock: [clock, analog clock, digital clock, digital watch, stopwatch, wall clock]
thing/book: [book, comic book, book jacket]
thing/box: [box, cardboard box, carton, crate]
thing/toy: [toy, doll, teddy bear]
thing/racket: [racket, tennis racket]
thing/guitar: [guitar, acoustic guitar, electric guitar]
thing/piano: [piano, grand piano, upright piano]
thing/gun: [gun, assault rifle, revolver, rifle]
thing/sign: [road sign, stop sign, street sign]
thing/crane: [construction crane]
thing/*: [abacus, accordion, airplane wing, altar, apiary, baby bottle teat, balance beam, ballpoint pen, band aid,
  banjo, bannister, barbell, barometer, barrel, baseball bat, bassoon, bath towel, bathtub, binder, binoculars,
  birdhouse, bottlecap, brass plaque, broom, bubble, bucket, buckle, burning glass, can opener, candle, cannon,
  car grille, car mirror, car wheel, carousel, carpenter's kit, cash machine, cassette, cassette player, cd player,
  cello, chain, chain saw, christmas stocking, cleaver, clothes iron, cocktail shaker, combination lock, computer mouse,
  corkscrew, cornet, crossword puzzle, crutch, dam, dishrag, dishwasher, disk brake, dog muzzle, door, doormat,
  drilling platform, drum, drumstick, dumbbell, electric fan, electric switch, envelope, espresso maker, face powder,
  fire hydrant, fire screen, fishing reel, flag, flagpole, flower pot, flute, fountain, fountain pen, french horn,
  frisbee, gas pump, gong, guillotine, hair dryer, hair slide, hair spray, hammer, hamper, hand plane, handkerchief,
  hard disc, harmonica, harp, hatchet, holster, honeycomb, hook, horizontal bar, hourglass, hunting bow,
  jack-o'-lantern, jigsaw puzzle, joystick, kite, knot, ladder, lampshade, lawn mower, lens cap, letter opener, lighter,
  lipstick, lotion, loudspeaker, loupe, lumbermill, magnetic compass, mailbox, manhole cover, maraca, marimba,
  matchstick, maypole, maze, measuring cup, menu, metal nail, microphone, microwave, milk can, missile, modem, mop,
  mortar and pestle, mosquito net, mousetrap, obelisk, oboe, ocarina, odometer, oil filter, oscilloscope, packet,
  paddle, paddlewheel, padlock, paintbrush, panpipe, paper towel, parallel bars, parking meter, patio, pedestal,
  pencil box, pencil sharpener, perfume, petri dish, photocopier, piggy bank, pillow, pinwheel, pipe organ, plastic bag,
  plate, plate rack, plectrum, plunger, pole, pool table, potter's wheel, power drill, prayer rug, printer, projectile,
  projector, puck, punching bag, quill, radiator, radio, radio telescope, rain barrel, refrigerator, remote control,
  robot, rope, rotisserie, rubber eraser, ruler, safe, safety pin, saltshaker, saxophone, scabbard, scissors,
  scoreboard, screw, screwdriver, seat belt, sewing machine, shield, shipwreck, shoji, shopping basket, shopping cart,
  shovel, shower curtain, skateboard, ski, sleeping bag, slide rule, sliding door, slot machine, snowboard,
  soap dispenser, solar dish, space heater, spider web, spindle, spiral, spotlight, statue, steel drum, stethoscope,
  storage chest, strainer, street lamp, stretcher, suitcase, sundial, sunscreen, surfboard, swing, syringe, table lamp,
  tape player, tent, theater curtain, thimble, toaster, toilet paper, toothbrush, torch, totem pole, traffic cone,
  traffic light, trash can, tray, triceratops, trilobite, tripod, trombone, turnstile, tyre, umbrella, vacuum cleaner,
  vase, velvet, vending machine, violin, waffle iron, wallet, washing machine, web site, weighing scale, wheelbarrow,
  whistle, wind chime, window, window screen, window shade, wooden tub, wool]
scenery/building: [building, house, tower, skyscraper, facade, city street, barn, lighthouse, bell cote, boathouse,
  castle, church, cinema, cliff dwelling, dome, greenhouse, mobile home, monastery, mosque, palace, planetarium, prison,
  stupa, thatch, tile roof, triumphal arch, water tower, yurt]
scenery/room: [room, kitchen, floor, ceiling, bakery, barbershop, bookshop, butcher shop, confectionery, grocery store,
  home theater, library, restaurant, shoe shop, stage, tobacco shop, toyshop, vaulted ceiling]
scenery/bridge: [bridge, steel arch bridge, suspension bridge, viaduct]
scenery/fence: [fence, railing, chainlink fence, picket fence, worm fence]
scenery/wall: [wall, brick wall, stone wall]
scenery/road: [road, street, asphalt, pavement, sidewalk, footpath, railway track]
scenery/ground: [ground, soil, sand, gravel, mud, field, lawn, meadow, sandbar]
scenery/rock: [rock, stone, boulder, megalith, cliff]
scenery/water: [water, sea, wave, river, lake, pond, splash, waterfall, lakeside, seashore, breakwater, dock, pier]
scenery/mountain: [mountain, hill, promontory, valley, volcano]
scenery/sky: [sky, cloud]
scenery/snow: [snow, ice]
scenery/coral: [brain coral, coral reef]
scenery/*: [fire, smoke, shadow, log, graffiti, geyser]
other/microscopy: [microscope image of cells, fluorescence microscopy image, electron micrograph, blood smear,
  histology slide, bacteria, cell nucleus]
other/radiology: [x-ray, ct scan, mri scan, ultrasound scan, thermal image]
other/surgery: [endoscopy image, surgery, tissue, surgical instrument, wound, skin, retina]
other/body part: [hand, arm, leg, foot, face, eye, mouth, tooth, hair, tail, fur]
other/surface: [texture, crack, scratch, stain, rust, metal surface, concrete surface]
other/shape: [blurry shape, abstract shape, silhouette, grey background, line, dot, logo, noise, aerial view]
