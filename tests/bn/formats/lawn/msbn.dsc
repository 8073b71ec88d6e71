trouble network "lawn"
properties { type MS_label = choice of [other, fixable]; }
service { cost: 1.0; }
node Rain { type : discrete [ 2 ] = { "yes", "no" }; position: (1, 2); }
node Hose { type = discrete[3] { "high", "low", "off" }; }
node Wet { name: "Wet grass"; type: discrete[2] = { "wet", "dry" }; }
probability ( Rain ) { 0.2, 0.8; }
probability ( Hose ) { default: 0.1, 0.3, 0.6; }
probability ( Wet | Rain, Hose ) {
  (1, 0) : 0.7, 0.3;
  (0, 0) : 0.99, 0.01;
  (0, 1) = 0.9, 0.1;
  default : 0.05, 0.95;
  (0, 2) : 0.8, 0.2;
  (1, 1) : 0.4, 0.6;
}
