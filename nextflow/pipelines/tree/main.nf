include { METHLOOM_SIMULATE_CELLS } from '../../modules/methloom/simulate/cells/main'
include { METHLOOM_TREE } from '../../modules/methloom/tree/main'
include { FINISH ; asFile ; filesOf ; isOn ; start } from '../../subworkflows/parameters'
include { SAMPLES ; givenStudy } from '../../subworkflows/samples'

workflow {
    start('tree')
    if (isOn('demo')) {
        METHLOOM_SIMULATE_CELLS([[id: 'demo'], 1], asFile([cells: 6, clones: 2, cpgs: 5000, coverage: 0.5]))
        given = METHLOOM_SIMULATE_CELLS.out.results.map { _meta, folder -> [sheet: folder.resolve('samples.csv'), folder: []] }
    }
    else {
        given = channel.value(givenStudy())
    }
    SAMPLES('tree', given)
    METHLOOM_TREE(SAMPLES.out.samples.map { samples -> [[id: 'tree']] + samples + filesOf('tree', [:]) }, SAMPLES.out.settings)
    FINISH(METHLOOM_TREE.out.results)
}
